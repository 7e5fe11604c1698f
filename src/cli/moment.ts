import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** A span from now, or a time. One with no zone is UTC, like the times that are shown. */
function momentIn(direction: 1 | -1, text: string): string {
  const [, count, unit = ''] = /^(\d{1,5}) ?([smhdw])$/.exec(text) ?? [];
  if (count)
    return new Date(Math.max(0, Date.now() + direction * Number(count) * (UNIT_MS[unit] as number))).toISOString();
  const [, date, time = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const parsed = new Date(`${date}T${time}${zone}`);
  // `Date` takes 31 February for a day in March.
  if (date && !Number.isNaN(parsed.getTime()) && new Date(date).toISOString().startsWith(date))
    return parsed.toISOString();
  throw new InvalidArgumentError('Write a span such as 15m, 2h or 7d, or a time such as 2027-01-31T09:00Z.');
}

export const pastMoment = (text: string): string => momentIn(-1, text);
export const futureMoment = (text: string): string => momentIn(1, text);
