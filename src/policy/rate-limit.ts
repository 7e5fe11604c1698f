import type { Rate } from '../token-bucket.ts';

const SECONDS = { second: 1, minute: 60, hour: 3600, day: 86_400 };

export const RATE_LIMIT = /^([1-9]\d{0,8})\/(second|minute|hour|day)$/;

export interface RateLimit extends Rate {
  readonly window: keyof typeof SECONDS;
}

/** A limit such as `60/minute` that was validated when it was stored. */
export function parseRate(text: string): RateLimit {
  const [count, window] = text.split('/') as [string, RateLimit['window']];
  return { burst: Number(count), perSecond: Number(count) / SECONDS[window], window };
}
