import { CompiledRule } from './compiled-rule.ts';
import { type Endpoint, patternHostsFor } from './hosts.ts';
import { RuleIndex } from './rule-index.ts';
import type { Policy, Rule } from './schema.ts';

/** The rules for one host and port. */
export interface HostRules {
  readonly index: RuleIndex;
  /** The rule under which a CONNECT is passed on undecrypted. */
  readonly tunnel: CompiledRule | undefined;
  readonly anyAllow: boolean;
  readonly anyMethods: boolean;
  readonly anyPrivate: boolean;
}

const NO_RULES: readonly Rule[] = [];

/** Stored records never change, so what is derived from them outlives a snapshot. */
const books = new WeakMap<Policy, WeakMap<readonly Rule[], RuleBook>>();
const compiled = new WeakMap<readonly Rule[], CompiledRule[]>();

/** A policy's rules and then an agent's own, filed by host. */
export class RuleBook {
  readonly rules: readonly CompiledRule[];
  readonly #byHost = new Map<string, number[]>();
  readonly #namedPorts = new Set<unknown>([80, 443]);
  /** Hosts and ports that meet the same rules share an entry, so an agent cannot grow this by naming more. */
  readonly #narrowed = new Map<string, HostRules>();
  readonly #guarded = new WeakMap<readonly Rule[], RuleBook>();

  static of(policy: Policy, own: readonly Rule[] = NO_RULES): RuleBook {
    const key = own.length === 0 ? NO_RULES : own;
    const shelf = books.get(policy) ?? new WeakMap<readonly Rule[], RuleBook>();
    const book =
      shelf.get(key) ?? new RuleBook([...compile(policy.rules, policy.name), ...compile(key, 'agent allow')]);
    books.set(policy, shelf.set(key, book));
    return book;
  }

  private constructor(rules: readonly CompiledRule[]) {
    this.rules = rules;
    for (const [position, { host }] of rules.entries()) {
      if (!this.#byHost.get(host.host)?.push(position)) this.#byHost.set(host.host, [position]);
      this.#namedPorts.add(host.port);
    }
  }

  /** The same rules, with an agent's guards before them. */
  behind(guards: readonly Rule[] = NO_RULES): RuleBook {
    if (guards.length === 0) return this;
    const book =
      this.#guarded.get(guards) ??
      new RuleBook([...guards.map((rule) => new CompiledRule(rule, rule.name ?? 'guard', true)), ...this.rules]);
    this.#guarded.set(guards, book);
    return book;
  }

  at({ host, port }: Endpoint): HostRules {
    const names = [...patternHostsFor(host), '*'].filter((name) => this.#byHost.has(name));
    const key = `${names.join(' ')} ${this.#namedPorts.has(port) ? port : 'other'}`;
    const known = this.#narrowed.get(key);
    if (known) return known;
    const rules = names
      .flatMap((name) => this.#byHost.get(name) as number[])
      .sort((a, b) => a - b)
      .map((position) => this.rules[position] as CompiledRule)
      .filter((rule) => rule.reachesPort(port));
    const narrowed = {
      index: new RuleIndex(rules),
      tunnel: tunnelIn(rules),
      anyAllow: rules.some(({ rule, isGuard }) => rule.action !== 'deny' && !isGuard),
      anyMethods: rules.some(({ rule }) => rule.methods),
      anyPrivate: rules.some(({ rule }) => rule.private),
    };
    this.#narrowed.set(key, narrowed);
    return narrowed;
  }
}

/**
 * A rule above the tunnel that restricts can hold only if requests are seen, and an allow of everything above it
 * matches first, so either has the host intercepted after all.
 */
function tunnelIn(rules: readonly CompiledRule[]): CompiledRule | undefined {
  const first = rules.find(({ rule, restricts }) => restricts || !(rule.methods || rule.path));
  return first?.rule.action === 'tunnel' ? first : undefined;
}

function compile(rules: readonly Rule[], owner: string): CompiledRule[] {
  const result =
    compiled.get(rules) ?? rules.map((rule, index) => new CompiledRule(rule, rule.name ?? `${owner} #${index + 1}`));
  compiled.set(rules, result);
  return result;
}
