const HOUR_MS = 3_600_000;

export const RANGES = [
  { id: '1h', words: 'hour', ms: HOUR_MS },
  { id: '24h', words: '24 hours', ms: 24 * HOUR_MS },
  { id: '7d', words: '7 days', ms: 7 * 24 * HOUR_MS },
  { id: '30d', words: '30 days', ms: 30 * 24 * HOUR_MS },
] as const;

export type Range = (typeof RANGES)[number];
export const [LAST_HOUR, LAST_DAY, LAST_WEEK] = RANGES;

export const rangeOf = (id: string | undefined): Range | undefined => RANGES.find((range) => range.id === id);
export const startOf = ({ ms }: Range): string => new Date(Date.now() - ms).toISOString();
export const fromNow = ({ ms }: Range): string => new Date(Date.now() + ms).toISOString();
