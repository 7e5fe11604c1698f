import type { ByteString } from '../redact/plaintext.ts';
import { type Endpoint, type HostPattern, hostPattern, isWildcard, matchesEndpoint } from './hosts.ts';
import { PathPattern } from './path-pattern.ts';
import type { Rule } from './schema.ts';

/** A request as rules see it: every method and path that the server could take it for. */
export interface Action {
  readonly methods: readonly string[];
  readonly paths: readonly ByteString[];
}

export class CompiledRule {
  readonly host: HostPattern;
  readonly path: PathPattern | undefined;

  constructor(
    readonly rule: Rule,
    readonly name: string,
  ) {
    this.host = hostPattern(rule.host);
    this.path = rule.path === undefined ? undefined : new PathPattern(rule.path);
  }

  /** Without a port, a deny covers every port, and so does `*`. An allow covers 80 and 443. */
  appliesTo(endpoint: Endpoint): boolean {
    return matchesEndpoint(
      this.host,
      endpoint,
      this.rule.action === 'deny' || this.host.host === '*' ? '*' : [80, 443],
    );
  }

  matches({ methods, paths }: Action): boolean {
    const listed = (method: string): boolean => this.rule.methods?.includes(method) ?? true;
    return this.rule.action === 'deny'
      ? methods.some(listed) && (this.path?.touches(paths) ?? true)
      : methods.every(listed) && (this.path?.covers(paths) ?? true);
  }
}

/** An agent's policy, narrowed to one host and port. */
export interface HostPolicy {
  readonly rules: readonly CompiledRule[];
  /** Whether one of the agent's secrets is bound to the host, or has it as a companion. */
  readonly connected: boolean;
  readonly default: 'allow' | 'deny';
}

export type Verdict =
  | { readonly allowed: true; readonly by: CompiledRule | 'connected' | 'default' }
  | { readonly allowed: false; readonly by: CompiledRule | 'default' };

export function decide(policy: HostPolicy, action: Action): Verdict {
  const rule = policy.rules.find((candidate) => candidate.matches(action));
  if (rule) return { allowed: rule.rule.action !== 'deny', by: rule };
  if (policy.connected) return { allowed: true, by: 'connected' };
  return { allowed: policy.default === 'allow', by: 'default' };
}

/**
 * Whether some allow rule for this request also has a given quality. It need not be the first to match: a broad
 * "GET anywhere" rule above it does not take away what the operator granted for one host.
 */
function anyAllowRule(policy: HostPolicy, action: Action, quality: (rule: CompiledRule) => boolean): boolean {
  return policy.rules.some((rule) => rule.rule.action !== 'deny' && quality(rule) && rule.matches(action));
}

export function allowsPrivate(policy: HostPolicy, action: Action): boolean {
  return anyAllowRule(policy, action, ({ rule }) => rule.private === true);
}

export function namesHost(policy: HostPolicy, action: Action): boolean {
  return anyAllowRule(policy, action, ({ host }) => !isWildcard(host));
}

/** A rule names a path when its own pattern lies inside it. `/*` happens to match, but names nothing. */
export function namesPath(policy: HostPolicy, action: Action, named: PathPattern): boolean {
  return anyAllowRule(policy, action, ({ path }) => path !== undefined && named.touches([path.source]));
}

/**
 * The rule under which a CONNECT is passed on undecrypted. A deny above it can hold only if requests are seen, and
 * an allow of everything above it matches first, so either has the host intercepted after all.
 */
export function tunnelRule({ rules }: HostPolicy): CompiledRule | undefined {
  const first = rules.find(({ rule }) => rule.action !== 'allow' || !(rule.methods || rule.path));
  return first?.rule.action === 'tunnel' ? first : undefined;
}
