import type { Alphabet } from './alphabet.ts';
import { type ByteString, toBytes } from './plaintext.ts';

/** The value of so many hexadecimal digits, or a negative number if they are none. */
function hexAt(text: string, from: number, digits: number): number {
  let value = 0;
  for (let at = from; at < from + digits; at++) value = (value << 4) | (HEX_DIGITS[text.charCodeAt(at)] ?? -1);
  return value;
}

const HEX_DIGITS = Int8Array.from({ length: 128 }, (_, code) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(code).toLowerCase()),
);

const byteOf = (sequence: string): ByteString => String.fromCharCode(hexAt(sequence, 1, 2));

export function percentEncode(bytes: ByteString, unsafe: RegExp = /[^\w.~-]/g): ByteString {
  return bytes.replace(unsafe, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** Unlike `decodeURIComponent`, it leaves a stray `%` alone, as servers do. */
export function percentDecode(bytes: ByteString, escapes: RegExp = /%[\da-f]{2}/gi): ByteString {
  return bytes.replace(escapes, byteOf);
}

/** A way of escaping in which the writer chooses which characters to escape, so no list of spellings can cover it. */
export interface Escaping {
  /** The position of the next such escape at or after `from`, or -1. It may skip those outside the alphabet. */
  next(text: ByteString, from: number, alphabet: Alphabet): number;
  /** With the `g` flag. */
  readonly sequence: RegExp;
  decode(sequence: string): ByteString;
}

/** The escapes that JSON requires are left to `spellingsOf`. */
function isChosenJsonEscape(text: ByteString, at: number, alphabet: Alphabet): boolean {
  // Every alphabet has all bytes above ASCII, or none.
  return text[at + 1] === '/' || (text[at + 1] === 'u' && alphabet.has(Math.min(0xff, hexAt(text, at + 2, 4))));
}

const SHORT_JSON_ESCAPES: Record<string, string> = {
  '"': '"',
  '\\': '\\',
  '/': '/',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
};

/** Of one `\u` escape, or of a surrogate pair. */
function utf8Of(sequence: string): ByteString {
  const first = String.fromCharCode(hexAt(sequence, 2, 4));
  if (first < '\x80') return first;
  return toBytes(sequence.length === LONGEST_ESCAPE ? first + String.fromCharCode(hexAt(sequence, 8, 4)) : first);
}

export const ESCAPINGS: readonly Escaping[] = [
  {
    next(text, from, alphabet) {
      let at = text.indexOf('%', from);
      while (at >= 0 && !alphabet.has(hexAt(text, at + 1, 2))) at = text.indexOf('%', at + 1);
      return at;
    },
    sequence: /%[\da-f]{2}/gi,
    decode: byteOf,
  },
  {
    next(text, from, alphabet) {
      let at = text.indexOf('\\', from);
      while (at >= 0 && !isChosenJsonEscape(text, at, alphabet)) at = text.indexOf('\\', at + 1);
      return at;
    },
    sequence: /\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/g,
    decode: (sequence) =>
      sequence.length === 2 ? (SHORT_JSON_ESCAPES[sequence[1] as string] as string) : utf8Of(sequence),
  },
];

/** The longest escape sequence: a JSON surrogate pair. */
export const LONGEST_ESCAPE = 12;

export interface Unescaped {
  readonly text: ByteString;
  /** Where a position of `text` lies in the source. */
  origin(position: number): number;
}

export function undoEscapes(source: ByteString, { sequence, decode }: Escaping): Unescaped {
  const ends: number[] = [];
  const shifts: number[] = [];
  let text = '';
  let from = 0;
  // Not `replace`, which costs several times more for each call of a function.
  for (let found = sequence.exec(source); found; found = sequence.exec(source)) {
    text += source.slice(from, found.index) + decode(found[0]);
    from = sequence.lastIndex;
    ends.push(text.length);
    shifts.push(from - text.length);
  }
  text += source.slice(from);
  const origin = (position: number): number => {
    let low = 0;
    for (let high = ends.length; low < high;) {
      const middle = (low + high) >>> 1;
      if ((ends[middle] as number) <= position) low = middle + 1;
      else high = middle;
    }
    return position + (shifts[low - 1] ?? 0);
  };
  return { text, origin };
}
