import { percentDecode } from '../redact/escapes.ts';
import type { ByteString } from '../redact/plaintext.ts';

/** Far more than any honest path has. */
const MAX_READINGS = 64;

/** Anything that servers disagree about. */
const UNCLEAR = /[%\\;#]|\/[./]/;
/** Escapes of ordinary characters, which every server decodes alike: all but those of NUL # % . / ; ? \ */
const PLAIN_ESCAPE = /%(?!00|2[35ef]|3[bf]|5c)[\da-f]{2}/gi;
const DOT_SEGMENT = /\/\.\.?(\/|$)/;
const NESTED_ESCAPE = /%25(2[5ef]|5c)/i;

/** What one server or another does to a path before it routes it. */
const HABITS: readonly ((path: ByteString) => ByteString)[] = [
  (path) => percentDecode(path),
  (path) => percentDecode(path, /%2e/gi),
  (path) => path.replaceAll('\\', '/'),
  (path) => path.replace(/;[^/]*/g, ''),
  (path) => path.replace(/[?#\0].*/s, ''),
  (path) => path.replace(/\/{2,}/g, '/'),
  removeDotSegments,
];

function removeDotSegments(path: ByteString): ByteString {
  const kept: string[] = [];
  const segments = path.split('/').slice(1);
  for (const segment of segments) {
    if (segment === '..') kept.pop();
    else if (segment !== '.') kept.push(segment);
  }
  if (/\/\.\.?$/.test(path)) kept.push('');
  return `/${kept.join('/')}`;
}

export function normalizeEscapes(path: ByteString): ByteString {
  return percentDecode(path, PLAIN_ESCAPE).replace(/%[\da-f]{2}/gi, (sequence) => sequence.toUpperCase());
}

/**
 * Every path that a server could take this one for. Standin forwards the raw path and cannot know the server's
 * habits, so what forbids must hold for any reading and what permits must hold for all of them.
 * `undefined` when there are too many to judge.
 */
export function readingsOf(path: ByteString): readonly ByteString[] | undefined {
  if (!UNCLEAR.test(path)) return [path];
  const readings = new Set([normalizeEscapes(path)]);
  for (const reading of readings) {
    for (const habit of HABITS) readings.add(habit(reading));
    if (readings.size > MAX_READINGS) return undefined;
  }
  return [...readings];
}

/** Whether the path has dot segments or doubly encoded separators, the means of climbing out of a scope. */
export function climbs(readings: readonly ByteString[]): boolean {
  return readings.some((reading) => DOT_SEGMENT.test(reading) || NESTED_ESCAPE.test(reading));
}
