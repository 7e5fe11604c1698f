import type { Audit } from '../audit/audit.ts';
import { chargesFor, LocalRateCounter } from '../policy/rate-counter.ts';
import { mayBePrivate, ruleOf, unnamedMint } from '../proxy/judge.ts';
import type { Snapshot } from '../proxy/snapshot.ts';
import type { Agent } from '../vault/model.ts';
import { addressRefusal } from './explain.ts';
import { type Coverage, type Recorded, verdictOn, visitRecorded, type Window } from './recorded.ts';

const MAX_CHANGES = 1000;

/** `limit` is a 429. `unknown` is for a request whose record does not hold what a rule would look at. */
export type Fate = 'allow' | 'approve' | 'tunnel' | 'limit' | 'deny' | 'unknown';

/** Requests to one host, by one agent and method, whose fate changes in the same way under the same rule. */
export interface Difference {
  readonly agent: string;
  readonly host: string;
  readonly port: number;
  readonly method: string;
  readonly before: Fate;
  readonly after: Fate;
  /** In the draft. */
  readonly rule: string | null;
  count: number;
  /** Of the first of them. */
  readonly path: string;
  readonly tools: readonly string[];
  readonly requestId: string;
}

export interface Replay extends Coverage {
  readonly requests: number;
  readonly changed: number;
  /** The most frequent first. Beyond a thousand kinds, further ones are only counted in `changed`. */
  readonly changes: readonly Difference[];
}

/** One policy's view of the traffic. Its limits run on the records' own times. */
class Trial {
  readonly #snapshot: Snapshot;
  readonly #counter = new LocalRateCounter(() => this.#now);
  #now = 0;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  fateOf(agent: Agent, { record, endpoint, action }: Recorded): { fate: Fate; rule: string | undefined } {
    const route = this.#snapshot.route(agent, endpoint);
    const verdict = verdictOn(route.policy, action);
    const { allowed, by, conditions } = verdict;
    const as = (fate: Fate) => ({ fate, rule: ruleOf(verdict) });
    // A token request is answered by Standin unless a rule denies it.
    if (record.outcome === 'answered' && (allowed || by === 'default')) return as('allow');
    if (record.method === 'CONNECT' && !route.policy.tunnel)
      return as(allowed || route.policy.anyAllow ? 'unknown' : 'deny');
    if (conditions?.unread) return as('unknown');
    const tunnelled = typeof by === 'object' && by.rule.action === 'tunnel';
    if (!allowed || (!tunnelled && unnamedMint(route, action, verdict))) return as('deny');
    if (addressRefusal(route, mayBePrivate(route, action, verdict))) return as('deny');
    this.#now = Date.parse(record.time);
    const shortfall = conditions?.limited && this.#counter.take(chargesFor(agent.name, conditions.limited));
    if (shortfall) return { fate: 'limit', rule: shortfall.charge.rule };
    return as(conditions?.held ? 'approve' : tunnelled ? 'tunnel' : 'allow');
  }
}

/** An agent as it is, and as it would be with the draft. */
export type Pair = readonly [inForce: Agent, drafted: Agent];

/** Both policies are tried with today's grants, so that every difference is the draft's own doing. */
export async function replay(
  audit: Pick<Audit, 'list'>,
  window: Window,
  agents: ReadonlyMap<string, Pair>,
  snapshots: readonly [inForce: Snapshot, drafted: Snapshot],
): Promise<Replay> {
  const [inForce, drafted] = [new Trial(snapshots[0]), new Trial(snapshots[1])];
  const changes = new Map<string, Difference>();
  let requests = 0;
  let changed = 0;
  const coverage = await visitRecorded(audit, window, (request) => {
    const { agent, method, path, tools = [], id } = request.record;
    const pair = agents.get(agent);
    if (!pair) return;
    requests++;
    const before = inForce.fateOf(pair[0], request).fate;
    const { fate: after, rule = null } = drafted.fateOf(pair[1], request);
    if (before === after) return;
    changed++;
    const kind = { agent, ...request.endpoint, method, before, after, rule };
    const key = JSON.stringify(kind);
    const known = changes.get(key);
    if (known) known.count++;
    else if (changes.size < MAX_CHANGES) changes.set(key, { ...kind, count: 1, path, tools, requestId: id });
  });
  return { ...coverage, requests, changed, changes: [...changes.values()].sort((a, b) => b.count - a.count) };
}
