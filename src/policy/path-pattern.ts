import { type ByteString, toBytes } from '../redact/plaintext.ts';
import { normalizeEscapes, readingsOf } from './path-readings.ts';

/** `*` stays within a segment and `**` spans any number. A trailing `*` takes all the rest: `/a/*` is `/a` and below. */
export class PathPattern {
  /** More literal characters make a narrower pattern. */
  readonly narrowness: number;
  readonly #exact: string[];
  /** A pattern may itself hold an escape such as `%2F`, and so have several readings. */
  readonly #readings: string[][];
  /** The same in lower case, with no last slash. */
  readonly looseSegments: readonly string[][];

  constructor(readonly source: string) {
    const bytes = toBytes(source);
    const readings = readingsOf(bytes) ?? [bytes];
    this.narrowness = source.replaceAll('*', '').length + (source.endsWith('*') ? 0 : 0.5);
    this.#exact = compile(normalizeEscapes(bytes));
    this.#readings = readings.map(compile);
    this.looseSegments = readings.map((reading) => compile(loosen(reading)));
  }

  /** For what permits: however the server reads the path, it is inside the pattern. */
  covers(readings: readonly ByteString[]): boolean {
    // A star matches the nothing after a last slash, but to many servers `/a/` is `/a`, which is outside `/a/*/*`.
    if (readings.some((reading) => reading.endsWith('/')) && !this.touches(readings)) return false;
    if (readings.length === 1) return matches(this.#exact, readings[0] as string);
    return readings.every((reading) => this.#readings.some((pattern) => matches(pattern, reading)));
  }

  /** Whether `other` is inside this pattern. Where that is hard to tell, it is not. */
  contains(other: PathPattern): boolean {
    if (other.source === this.source) return true;
    if (other.source.endsWith('/') && !this.touches([normalizeEscapes(toBytes(other.source))])) return false;
    const same = (wanted: string, segment: string): boolean => segment !== '**' && segmentMatches(wanted, segment);
    const inside = (segments: string[]) => (pattern: string[]) => wildcardMatch(pattern, segments, '**', same);
    return (
      inside(other.#exact)(this.#exact) && other.#readings.every((reading) => this.#readings.some(inside(reading)))
    );
  }

  /** For what forbids: some server could read the path as inside the pattern, if only by ignoring case or a last slash. */
  touches(readings: readonly ByteString[]): boolean {
    return readings.some((reading) => this.looseSegments.some((pattern) => matches(pattern, loosen(reading))));
  }
}

const loosen = (path: string): string => (path.endsWith('/') ? path.slice(0, -1) : path).toLowerCase();

function compile(pattern: string): string[] {
  const segments = pattern.split('/');
  const last = segments.at(-1) as string;
  if (last === '*') segments[segments.length - 1] = '**';
  else if (last !== '**' && last.endsWith('*')) segments.push('**');
  return segments;
}

function matches(pattern: readonly string[], path: string): boolean {
  return wildcardMatch(pattern, path.split('/'), '**', segmentMatches);
}

function segmentMatches(pattern: string, segment: string): boolean {
  return pattern === segment || (pattern.includes('*') && wildcardMatch(pattern, segment, '*', Object.is));
}

/** Goes back only to the last star, so a hostile path cannot make it take exponential time as it could a RegExp. */
export function wildcardMatch(
  pattern: ArrayLike<string>,
  items: ArrayLike<string>,
  star: string,
  same: (wanted: string, item: string) => boolean,
): boolean {
  let at = 0;
  let lastStar = -1;
  let resumeAt = 0;
  for (let index = 0; index < items.length;) {
    const wanted = pattern[at];
    if (wanted === star) {
      lastStar = at++;
      resumeAt = index;
    } else if (wanted !== undefined && same(wanted, items[index] as string)) {
      at++;
      index++;
    } else if (lastStar >= 0) {
      at = lastStar + 1;
      index = ++resumeAt;
    } else return false;
  }
  while (pattern[at] === star) at++;
  return at === pattern.length;
}
