import { type Rate, TokenBucket } from '../token-bucket.ts';
import type { Entry } from './record.ts';

const REFUSAL_RATE: Rate = { burst: 200, perSecond: 5 };
/** Beyond this many, further addresses share one meter: an IPv6 network has more of them than we have memory. */
const MAX_SOURCES = 64;

export interface Summary {
  readonly agent: string | undefined;
  readonly source: string | undefined;
  /** Refusal code to how often it went unrecorded. */
  readonly counts: Map<string, number>;
}

/** Keeps a flood of refusals from filling the disk: beyond a rate, a source's refusals are only counted. */
export class RefusalMeter {
  readonly #meters = new Map<string, Summary & { readonly bucket: TokenBucket }>();

  /** Whether this refusal gets a record of its own. */
  admit({ agent, source }: Entry, code: string): boolean {
    const known = agent !== undefined || this.#meters.has(`from ${source}`) || this.#meters.size < MAX_SOURCES;
    const from = known ? source : 'other addresses';
    const key = agent ?? `from ${from}`;
    let meter = this.#meters.get(key);
    if (!meter) {
      meter = { agent, source: from, counts: new Map(), bucket: new TokenBucket(REFUSAL_RATE) };
      this.#meters.set(key, meter);
    }
    if (meter.bucket.take()) return true;
    meter.counts.set(code, (meter.counts.get(code) ?? 0) + 1);
    return false;
  }

  /** What was counted since the last call. */
  drain(): Summary[] {
    const summaries: Summary[] = [];
    for (const [key, { agent, source, counts, bucket }] of this.#meters) {
      if (counts.size > 0) summaries.push({ agent, source, counts: new Map(counts) });
      else if (bucket.full) this.#meters.delete(key);
      counts.clear();
    }
    return summaries;
  }
}
