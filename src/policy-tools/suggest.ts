import type { Audit } from '../audit/audit.ts';
import type { CompiledRule } from '../policy/compiled-rule.ts';
import { allowsPrivate, type Verdict } from '../policy/decide.ts';
import { formatHost } from '../policy/hosts.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import { MAX_RULES, methodSchema, type Policy, type Rule } from '../policy/schema.ts';
import type { Route, Snapshot } from '../proxy/snapshot.ts';
import type { Agent } from '../vault/model.ts';
import { pacer } from './pace.ts';
import { PathSummary } from './path-summary.ts';
import { type Coverage, type Recorded, verdictOn, visitRecorded } from './recorded.ts';

const MAX_HOSTS = 1000;
const EVERYTHING_ELSE: Rule = { name: 'everything-else', host: '*', action: 'deny' };

export interface Suggestion extends Coverage {
  readonly policy: Policy;
  /** Those that the policy allows. */
  readonly requests: number;
  /** Those that went through and that it does not: they are denied today, or went to hosts beyond the thousandth. */
  readonly leftOut: number;
}

/** What went to one host under one rule. */
interface Traffic {
  readonly paths: PathSummary;
  private: boolean;
}

/** Narrowing such a rule would split its limit, or need more than the records hold. */
const hasConditions = ({ restricts, rule }: CompiledRule): boolean => restricts || rule.tools !== undefined;

/**
 * The policy in force, with all that it allows cut down to what was used. Rules keep their order, so no deny,
 * approval or limit is lost.
 */
export async function suggest(
  audit: Pick<Audit, 'list'>,
  since: number,
  agent: Agent,
  snapshot: Snapshot,
  name: string,
): Promise<Suggestion> {
  const used = new Set<CompiledRule>();
  /** By the rule that allowed it, if one did, and then by host. */
  const traffic = new Map<CompiledRule | undefined, Map<string, Traffic>>();
  let hosts = 0;
  let requests = 0;
  let leftOut = 0;

  const note = (route: Route, { record, endpoint, action }: Recorded, verdict: Verdict): boolean => {
    const { by, conditions } = verdict;
    const rule = typeof by === 'object' ? by : undefined;
    for (const met of [rule, conditions?.held, ...(conditions?.limited ?? [])]) if (met) used.add(met);
    if (rule && hasConditions(rule)) return true;
    const isTunnel = rule?.rule.action === 'tunnel';
    if (!isTunnel && !action.methods.every((method) => methodSchema.safeParse(method).data === method)) return false;
    const byHost = traffic.get(rule) ?? new Map<string, Traffic>();
    const host = formatHost(endpoint);
    if (!byHost.has(host) && ++hosts > MAX_HOSTS) return false;
    const seen = byHost.get(host) ?? { paths: new PathSummary(), private: false };
    traffic.set(rule, byHost.set(host, seen));
    seen.private ||= allowsPrivate(route.policy, action, verdict);
    if (!isTunnel) seen.paths.add(record.path, action);
    return true;
  };

  const coverage = await visitRecorded(audit, { agent: agent.name, since }, (request) => {
    const { outcome, approval, unsent } = request.record;
    // A request that waits, or that was given up while it waited, was never let through.
    if (outcome === 'refused' || (approval && (unsent || outcome === 'in_flight'))) return;
    const route = snapshot.route(agent, request.endpoint);
    const verdicts = verdictsOn(route, request).filter(
      ({ allowed, by }) => allowed || (outcome === 'answered' && by === 'default'),
    );
    if (verdicts.length > 0 && verdicts.every((verdict) => note(route, request, verdict))) requests++;
    else leftOut++;
  });

  const inForce = snapshot.rulesOf(agent).rules;
  const room = MAX_RULES - 1 - inForce.filter(hasConditions).length;
  const patternsPerHost = Math.max(1, Math.floor(room / Math.min(hosts, MAX_HOSTS)));
  const pace = pacer();
  const rules: Rule[] = [];
  for (const rule of [...inForce, undefined]) {
    if (rule && hasConditions(rule)) rules.push(...kept(rule, used.has(rule)));
    for (const [host, seen] of traffic.get(rule) ?? []) {
      seen.paths.shrinkTo(patternsPerHost);
      rules.push(...narrowed(rule, host, seen));
      await pace();
    }
  }
  const description = `What ${agent.name} did from ${coverage.since} to ${coverage.until}.`;
  const policy: Policy = { name, description, default: 'deny', rules: [...rules, EVERYTHING_ELSE] };
  return { ...coverage, policy, requests, leftOut };
}

/** One for each message, since the calls in a batch may each have met another rule. */
function verdictsOn({ policy }: Route, { action }: Recorded): Verdict[] {
  if (action.messages) return action.messages.map((message) => verdictOn(policy, { ...action, messages: [message] }));
  const verdict = verdictOn(policy, action);
  if (!verdict.conditions?.unread) return [verdict];
  // The record names no tool, so it was one of these.
  return (['session', 'other'] as const).map((kind) => verdictOn(policy, { ...action, messages: [{ kind }] }));
}

/** An unused approval or limit becomes a deny: dropped, it would leave its paths to a wider pattern below. */
function kept({ rule, restricts }: CompiledRule, used: boolean): Rule[] {
  if (used || rule.action === 'deny') return [rule];
  const { limit: _limit, private: _private, ...scope } = rule;
  return restricts ? [{ ...scope, action: 'deny' }] : [];
}

function narrowed(original: CompiledRule | undefined, host: string, seen: Traffic): Rule[] {
  const reach = seen.private && { private: true };
  if (original?.rule.action === 'tunnel') return [{ host, action: 'tunnel', ...reach }];
  const bound = original?.path;
  const methodsByPath = new Map<string, string[]>();
  for (const [pattern, methods] of seen.paths.patterns) {
    const path = !bound || bound.contains(new PathPattern(pattern)) ? pattern : bound.source;
    methodsByPath.set(path, [...new Set([...(methodsByPath.get(path) ?? []), ...methods])].sort());
  }
  return [...methodsByPath]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, methods]) => ({ host, methods, path, action: 'allow', ...reach }));
}
