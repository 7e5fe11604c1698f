import type { Action, CompiledRule } from './compiled-rule.ts';
import { isWildcard } from './hosts.ts';
import type { McpMessage } from './mcp.ts';
import type { PathPattern } from './path-pattern.ts';
import type { HostRules } from './rule-book.ts';

/** An agent's policy, narrowed to one host and port. */
export interface HostPolicy extends HostRules {
  readonly port: number;
  /** Whether one of the agent's secrets is bound to the host, or has it as a companion. */
  readonly connected: boolean;
  readonly default: 'allow' | 'deny';
}

/** What must happen before a request that is allowed may go. */
export interface Conditions {
  /** This rule is about tools, so the request has to be decided again with the messages in its body. */
  readonly unread?: CompiledRule;
  /** The rules that count it. One is listed again for each further tool call that it counts. */
  readonly limited?: readonly CompiledRule[] | undefined;
  /** The rule that wants it approved. */
  readonly held?: CompiledRule | undefined;
}

export type Verdict = { readonly conditions?: Conditions | undefined } & (
  | { readonly allowed: true; readonly by: CompiledRule | 'connected' | 'default' }
  | { readonly allowed: false; readonly by: CompiledRule | 'default' }
);

/** A batch is allowed if each of its messages is, on the conditions of them all. */
export function decide(policy: HostPolicy, action: Action): Verdict {
  const rules = policy.index.near(action);
  return action.messages ? decideBatch(policy, rules, action, action.messages) : firstMatch(policy, rules, action);
}

function decideBatch(
  policy: HostPolicy,
  rules: readonly CompiledRule[],
  action: Action,
  messages: readonly McpMessage[],
): Verdict {
  const verdicts = messages.map((message) => firstMatch(policy, rules, action, message));
  const denial = verdicts.find(({ allowed }) => !allowed);
  if (denial) return denial;
  const holding = verdicts.find(({ conditions }) => conditions?.held);
  const held = holding?.conditions?.held;
  const counting = verdicts.flatMap(({ conditions }) => conditions?.limited ?? []);
  const limited = [
    ...counting.filter(({ rule }) => rule.tools),
    ...new Set(counting.filter(({ rule }) => !rule.tools)),
  ];
  return { ...(holding ?? (verdicts[0] as Verdict)), conditions: conditionsOf(limited, held) };
}

/** A rule that only touches the request decides nothing, but its approval and its limit still hold. */
function firstMatch(policy: HostPolicy, rules: readonly CompiledRule[], action: Action, message?: McpMessage): Verdict {
  let held: CompiledRule | undefined;
  let limited: CompiledRule[] | undefined;
  /** A rule that permits some tools, and with them the session that they are called in. */
  let opener: CompiledRule | undefined;
  let by: CompiledRule | undefined;
  for (const rule of rules) {
    let covers = rule.covers(action, policy.port);
    if (rule.rule.tools) {
      if (!rule.touches(action)) continue;
      if (!message) return { allowed: true, by: rule, conditions: { unread: rule } };
      if (covers && servesSession(rule, message)) opener ??= rule;
      if (message.kind !== 'call' || !rule.touchesTool(message.tool)) continue;
      covers &&= rule.coversTool(message.tool);
    }
    // An opener for any path yields to a rule for this one, or a ping could be posted past that rule.
    if (opener && (opener.path || !rule.path)) continue;
    if (!covers && !(rule.restricts && rule.touches(action))) continue;
    if (rule.rule.action === 'deny') return { allowed: false, by: rule };
    if (rule.rule.action === 'approve') held ??= rule;
    if (rule.limit) limited = [...(limited ?? []), rule];
    if (!covers) continue;
    by = rule;
    break;
  }
  const conditions = conditionsOf(limited, held);
  by ??= opener;
  if (by) return { allowed: true, by, conditions };
  if (policy.connected) return { allowed: true, by: 'connected', conditions };
  return { allowed: policy.default === 'allow', by: 'default', conditions };
}

/** A request with no body could be any REST call, so it counts only where the rule names the server's one path. */
function servesSession({ rule }: CompiledRule, { kind }: McpMessage): boolean {
  return kind === 'list' || kind === 'session' || (kind === 'none' && rule.path?.includes('*') === false);
}

const conditionsOf = (limited: CompiledRule[] | undefined, held: CompiledRule | undefined): Conditions | undefined =>
  limited?.length || held ? { limited, held } : undefined;

/** The rule that a POST would get past, or beyond, if the server took it for another method. */
export function methodRule(policy: HostPolicy, action: Action, { by }: Verdict): CompiledRule | undefined {
  return policy.index
    .near(action)
    .find((rule) => rule.rule.methods && (rule === by || rule.restricts) && (rule.path?.touches(action.paths) ?? true));
}

/** Whether a call of this tool, posted to these paths, would be refused. */
export function deniesTool(policy: HostPolicy, { paths }: Action, tool: string): boolean {
  return !decide(policy, { methods: ['POST'], paths, messages: [{ kind: 'call', tool }] }).allowed;
}

/**
 * Whether some rule that permits this request also has a given quality. It need not be the first to match: a broad
 * "GET anywhere" rule above it does not take away what the operator granted for one host. But a rule with conditions
 * lends nothing to a request that another rule has let past them.
 */
function anyAllowRule(
  policy: HostPolicy,
  action: Action,
  { by }: Verdict,
  quality: (rule: CompiledRule) => boolean,
): boolean {
  return policy.index
    .near(action)
    .some(
      (rule) =>
        quality(rule) && (rule === by || !(rule.restricts || rule.rule.tools)) && rule.covers(action, policy.port),
    );
}

export function allowsPrivate(policy: HostPolicy, action: Action, verdict: Verdict): boolean {
  return policy.anyPrivate && anyAllowRule(policy, action, verdict, ({ rule }) => rule.private === true);
}

export function namesHost(policy: HostPolicy, action: Action, verdict: Verdict): boolean {
  return anyAllowRule(policy, action, verdict, ({ host }) => !isWildcard(host));
}

/** A rule names a path when its own pattern lies inside it. `/*` happens to match, but names nothing. */
export function namesPath(policy: HostPolicy, action: Action, verdict: Verdict, named: PathPattern): boolean {
  return anyAllowRule(policy, action, verdict, ({ path }) => path !== undefined && named.touches([path.source]));
}
