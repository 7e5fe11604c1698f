import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Turnstile } from '../../turnstile.ts';

export type Lookup = (host: string) => Promise<readonly string[]>;

export const systemLookup: Lookup = async (host) =>
  // RFC 6761 reserves these names for loopback, but not every system resolver knows.
  host.endsWith('.localhost')
    ? ['127.0.0.1', '::1']
    : (await lookup(host, { all: true })).map(({ address }) => address);

/** System lookups block a thread each and cannot be cancelled, so an agent with slow names gets only a few at a time. */
export class Resolver {
  readonly #lookup: Lookup;
  readonly #turnstile: Turnstile;
  readonly #recent = new LRUCache<string, readonly string[]>({ max: 4096, ttl: 5000 });

  constructor(lookupHost: Lookup, lookupsPerAgent: number) {
    this.#lookup = lookupHost;
    this.#turnstile = new Turnstile(lookupsPerAgent);
  }

  async resolve(host: string, agent: string, signal: AbortSignal): Promise<readonly string[]> {
    if (isIP(host)) return [host];
    const ask = async (): Promise<readonly string[]> => {
      signal.throwIfAborted();
      const addresses = this.#recent.get(host) ?? (await this.#lookup(host));
      if (!this.#recent.has(host)) this.#recent.set(host, addresses);
      return addresses;
    };
    return this.#recent.get(host) ?? this.#turnstile.run(agent, ask, signal);
  }
}
