import { TokenBucket } from '../token-bucket.ts';
import type { CompiledRule } from './compiled-rule.ts';
import type { RateLimit } from './rate-limit.ts';

/** What one request costs under one rule's limit. */
export interface Charge {
  readonly key: string;
  readonly rule: string;
  readonly limit: RateLimit;
  readonly count: number;
}

export interface Shortfall {
  readonly charge: Charge;
  /** Until all the charges could be paid. Infinite for a batch that is larger than the limit. */
  readonly seconds: number;
}

/** Where `limit` rules are counted. Replicas can share one. */
export interface RateCounter {
  /** Takes all of the charges, or none. */
  take(charges: readonly Charge[]): Shortfall | undefined | Promise<Shortfall | undefined>;
}

export function chargesFor(agent: string, limited: readonly CompiledRule[]): Charge[] {
  const charges = new Map<string, Charge>();
  for (const rule of new Set(limited)) {
    const key = `${agent} ${rule.scope}`;
    const count = limited.filter((other) => other === rule).length;
    charges.set(key, { key, rule: rule.name, limit: rule.limit as RateLimit, count });
  }
  return [...charges.values()];
}

const FIRST_SWEEP = 1024;

export class LocalRateCounter implements RateCounter {
  readonly #buckets = new Map<string, TokenBucket>();
  readonly #clock: (() => number) | undefined;
  #sweepAt = FIRST_SWEEP;

  constructor(clock?: () => number) {
    this.#clock = clock;
  }

  take(charges: readonly Charge[]): Shortfall | undefined {
    if (this.#buckets.size >= this.#sweepAt) this.#sweep();
    let worst: Shortfall | undefined;
    for (const charge of charges) {
      const seconds = this.#bucketOf(charge).secondsUntil(charge.count);
      if (seconds > (worst?.seconds ?? 0)) worst = { charge, seconds };
    }
    if (!worst) for (const charge of charges) this.#bucketOf(charge).take(charge.count);
    return worst;
  }

  #bucketOf({ key, limit }: Charge): TokenBucket {
    const bucket = this.#buckets.get(key) ?? new TokenBucket(limit, this.#clock);
    this.#buckets.set(key, bucket);
    return bucket;
  }

  /** Rules and agents come and go. */
  #sweep(): void {
    for (const [key, bucket] of this.#buckets) if (bucket.full) this.#buckets.delete(key);
    this.#sweepAt = Math.max(FIRST_SWEEP, this.#buckets.size * 2);
  }
}
