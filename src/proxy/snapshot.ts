import { type Mint, mintsAt, serviceOf } from '../catalog/catalog.ts';
import type { Service } from '../catalog/schema.ts';
import type { Keeper } from '../credentials/keeper.ts';
import { kindOf } from '../credentials/kinds.ts';
import type { Credential } from '../inject/credential.ts';
import { Watchlist } from '../inject/offers.ts';
import { BUILTIN_POLICIES } from '../policy/builtin.ts';
import type { HostPolicy } from '../policy/decide.ts';
import { type Endpoint, hostPattern, matchesEndpoint, parseEndpoint, patternHostsFor } from '../policy/hosts.ts';
import { RuleBook } from '../policy/rule-book.ts';
import type { Policy } from '../policy/schema.ts';
import { Matcher } from '../redact/matcher.ts';
import { Plaintext } from '../redact/plaintext.ts';
import { credentialOf } from '../vault/credential-of.ts';
import { type Agent, currentVersion, endOf, liveGrants, type Secret, type State } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { directoryOf, OWN_HOST } from './directory.ts';
import type { TokenEndpoint } from './token-exchange.ts';

/** All that one agent's requests to one host and port are judged by. */
export interface Route {
  readonly agent: Agent;
  readonly endpoint: Endpoint;
  /** When the first of the grants that it was built from expires. */
  readonly staleAt: number | undefined;
  /** Only at Standin's own name: the agent's services, in JSON. */
  readonly directory: string | undefined;
  readonly policy: HostPolicy;
  /** Every secret bound here, whether or not this agent may use it. */
  readonly bound: readonly Secret[];
  /** Those it may use, its default first. */
  readonly credentials: readonly Credential[];
  /** Whether any of them is an AWS key. */
  readonly signs: boolean;
  readonly watch: Watchlist;
  readonly mints: readonly Mint[];
  readonly tokenEndpoints: readonly TokenEndpoint[];
  /** Finds every version of every secret bound here. Absent where there is none, and replies pass unread. */
  readonly echoes: Matcher | undefined;
}

const MAX_CACHED = 16_384;
const NOTHING: Policy = { name: 'nothing', default: 'deny', rules: [] };

/** One unchanging view of the vault. Its indexes and routes are worked out on first use. */
export class Snapshot {
  readonly #vault: Vault;
  readonly #keeper: Keeper;
  readonly #state: State;
  /** By host, then agent, then port: keys that are at hand, where a joined one would be made and hashed for each request. */
  readonly #routes = new Map<string, Map<Agent, Map<number, Route>>>();
  #routeCount = 0;
  readonly #matchers = new Map<string, Matcher>();
  #agentsByToken: Map<string, Agent> | undefined;
  #secretsByHost: Map<string, Secret[]> | undefined;

  constructor(vault: Vault, keeper: Keeper, state: State = vault.state) {
    this.#keeper = keeper;
    this.#vault = vault;
    this.#state = state;
  }

  agentWith(tokenDigest: string): Agent | undefined {
    this.#agentsByToken ??= new Map(
      [...this.#state.agent.values()].map((agent) => [this.#vault.tokenOf('agent', agent).digest, agent]),
    );
    return this.#agentsByToken.get(tokenDigest);
  }

  route(agent: Agent, endpoint: Endpoint): Route {
    const known = this.#routes.get(endpoint.host)?.get(agent)?.get(endpoint.port);
    if (known && (known.staleAt === undefined || Date.now() < known.staleAt)) return known;
    // An agent can name hosts without end.
    if (++this.#routeCount % MAX_CACHED === 0) this.#routes.clear();
    const route = this.#buildRoute(agent, endpoint);
    const byAgent = cached(this.#routes, endpoint.host, () => new Map<Agent, Map<number, Route>>());
    cached(byAgent, agent, () => new Map<number, Route>()).set(endpoint.port, route);
    return route;
  }

  /** What a route from an older snapshot has become. */
  latest(route: Route): Route {
    const agent = this.#state.agent.get(route.agent.name);
    return agent ? this.route(agent, route.endpoint) : route;
  }

  rulesOf(agent: Agent): RuleBook {
    return RuleBook.of(this.#policyOf(agent), agent.allow);
  }

  #policyOf({ policy }: Agent): Policy {
    return this.#state.policy.get(policy) ?? BUILTIN_POLICIES.get(policy) ?? NOTHING;
  }

  #buildRoute(agent: Agent, endpoint: Endpoint): Route {
    // No rule or secret applies to Standin's own name, so not even a tunnel to `*` has it resolved.
    const isOwn = endpoint.host === OWN_HOST;
    const bound = isOwn ? [] : this.#boundTo(endpoint);
    const isBound = new Set(bound);
    const grants = liveGrants(agent);
    const staleAt = grants.reduce((first, grant) => Math.min(first, endOf(grant)), Number.POSITIVE_INFINITY);
    const granted = grants
      .flatMap(({ secret }) => this.#state.secret.get(secret) ?? [])
      .filter(({ disabled }) => !disabled);
    const usable = granted.filter((secret) => isBound.has(secret));
    const credentials = usable.map((secret) => this.#credential(secret, endpoint, agent));
    const isCompanion = this.#servicesOf(granted).some(({ companions }) =>
      companions.some((host) => matchesEndpoint(hostPattern(host), endpoint)),
    );
    return {
      agent,
      endpoint,
      staleAt: Number.isFinite(staleAt) ? staleAt : undefined,
      directory: isOwn ? directoryOf(this.#state, agent, granted) : undefined,
      policy: {
        ...(isOwn ? RuleBook.of(NOTHING) : this.rulesOf(agent).behind(agent.guards)).at(endpoint),
        port: endpoint.port,
        connected: usable.length > 0 || isCompanion,
        default: this.#policyOf(agent).default,
      },
      bound,
      credentials,
      signs: credentials.some(({ signer }) => signer),
      watch: new Watchlist(credentials),
      mints: usable.length > 0 ? mintsAt(endpoint, this.#servicesOf(usable)) : [],
      tokenEndpoints: granted.flatMap((secret) => (secret.source ? tokenEndpointOf(secret, endpoint) : [])),
      echoes: bound.length > 0 ? this.#matcherFor(bound) : undefined,
    };
  }

  #boundTo(endpoint: Endpoint): Secret[] {
    const index = this.#secretsByHost ?? indexByHost(this.#state.secret.values());
    this.#secretsByHost = index;
    return [...new Set(patternHostsFor(endpoint.host).flatMap((host) => index.get(`${host} ${endpoint.port}`) ?? []))];
  }

  #matcherFor(secrets: readonly Secret[]): Matcher {
    return cached(this.#matchers, secrets.map(({ name }) => name).join(' '), () => {
      const matcher = new Matcher();
      for (const secret of secrets) {
        for (const value of [...this.#vault.allValues(secret), ...this.#keeper.recentValues(secret.name)])
          matcher.add(value, secret.name);
      }
      return matcher;
    });
  }

  #credential(secret: Secret, endpoint: Endpoint, { replacesForeign }: Agent): Credential {
    const lease = this.#keeper.leaseOf(secret);
    // Never the stored material, which is for the issuer alone.
    const value = lease ? (lease.value ?? NO_VALUE) : this.#vault.valueAt(secret, currentVersion(secret));
    // What the secret says for one host or path still holds.
    const replaces = replacesForeign && secret.foreign === 'refuse';
    return credentialOf(replaces ? { ...secret, foreign: 'replace' } : secret, endpoint, value, lease);
  }

  #servicesOf(secrets: readonly Secret[]): Service[] {
    return [...new Set(secrets.flatMap(({ service }) => serviceOf(this.#state, service) ?? []))];
  }
}

const NO_VALUE = new Plaintext('');

function tokenEndpointOf({ name, source }: Secret, endpoint: Endpoint): TokenEndpoint[] {
  const url = URL.parse(kindOf(source)?.tokenUrl?.(source as never) ?? '');
  const at = url && parseEndpoint(url.host, url.protocol === 'https:' ? 443 : 80);
  return url && at?.host === endpoint.host && at.port === endpoint.port ? [{ secret: name, path: url.pathname }] : [];
}

/** Stored records never change, so what is derived from one outlives the snapshot. */
const hostKeys = new WeakMap<Secret, string[]>();

function indexByHost(secrets: Iterable<Secret>): Map<string, Secret[]> {
  const index = new Map<string, Secret[]>();
  for (const secret of secrets) {
    const keys =
      hostKeys.get(secret) ?? secret.hosts.map(hostPattern).map(({ host, port }) => `${host} ${port ?? 443}`);
    hostKeys.set(secret, keys);
    for (const key of keys) {
      const sharing = index.get(key);
      if (sharing) sharing.push(secret);
      else index.set(key, [secret]);
    }
  }
  return index;
}

function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = cache.get(key);
  if (value === undefined) {
    if (cache.size >= MAX_CACHED) cache.clear();
    value = make();
    cache.set(key, value);
  }
  return value;
}
