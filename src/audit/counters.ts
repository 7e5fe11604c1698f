import type { Group } from './batch.ts';
import type { Category, Filed } from './categories.ts';

/** Upper bounds, in milliseconds. A model's answer can stream for minutes. */
const DURATION_BOUNDS = [5, 25, 100, 250, 1000, 2500, 10_000, 60_000, 300_000, Number.POSITIVE_INFINITY];

export interface Counts {
  readonly records: readonly (readonly [Category, number])[];
  /** Of forwarded requests. Each count is of those above the bound before it. */
  readonly durations: readonly { readonly bound: number; readonly count: number }[];
  readonly totalMs: number;
}

type Bucket = { readonly bound: number; count: number };

function bucketFor(ms: number, buckets: readonly Bucket[]): Bucket {
  let index = 0;
  while (ms > (buckets[index] as Bucket).bound) index++;
  return buckets[index] as Bucket;
}

/** What this process has finished since it started. Counted here, metrics cost a request nothing. */
export class Counters {
  readonly #records = new Map<Filed, number>();
  readonly #durations = DURATION_BOUNDS.map((bound) => ({ bound, count: 0 }));
  #totalMs = 0;

  add({ facts, category, items }: Group): void {
    this.#records.set(category, (this.#records.get(category) ?? 0) + items.length * (facts.entry.count ?? 1));
    if (category.outcome !== 'forwarded') return;
    for (const { ms } of items) {
      if (ms === undefined) continue;
      bucketFor(ms, this.#durations).count++;
      this.#totalMs += ms;
    }
  }

  absorb(other: Counters): void {
    for (const [category, count] of other.#records)
      this.#records.set(category, (this.#records.get(category) ?? 0) + count);
    for (const { bound, count } of other.#durations) bucketFor(bound, this.#durations).count += count;
    this.#totalMs += other.#totalMs;
  }

  read(): Counts {
    return { records: [...this.#records], durations: this.#durations, totalMs: this.#totalMs };
  }
}
