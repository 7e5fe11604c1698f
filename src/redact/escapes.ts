import { type ByteString, toBytes } from './plaintext.ts';

const byteOf = (sequence: string): ByteString => String.fromCharCode(Number.parseInt(sequence.slice(1), 16));

export function percentEncode(bytes: ByteString, unsafe: RegExp = /[^\w.~-]/g): ByteString {
  return bytes.replace(unsafe, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** Unlike `decodeURIComponent`, it leaves a stray `%` alone, as servers do. */
export function percentDecode(bytes: ByteString, escapes: RegExp = /%[\da-f]{2}/gi): ByteString {
  return bytes.replace(escapes, byteOf);
}

/** A way of escaping in which the writer chooses which characters to escape, so no list of spellings can cover it. */
export interface Escaping {
  /** The position of the next such escape at or after `from`, or -1. */
  next(text: ByteString, from: number): number;
  readonly sequence: RegExp;
  decode(sequence: string): ByteString;
}

const isHex = (code: number): boolean => (code >= 0x30 && code <= 0x39) || ((code | 32) >= 0x61 && (code | 32) <= 0x66);

export const ESCAPINGS: readonly Escaping[] = [
  {
    next(text, from) {
      let at = text.indexOf('%', from);
      while (at >= 0 && !(isHex(text.charCodeAt(at + 1)) && isHex(text.charCodeAt(at + 2)))) {
        at = text.indexOf('%', at + 1);
      }
      return at;
    },
    sequence: /%[\da-f]{2}/gi,
    decode: byteOf,
  },
  {
    next(text, from) {
      let at = text.indexOf('\\', from);
      while (at >= 0 && text[at + 1] !== '/' && !(text[at + 1] === 'u' && isHex(text.charCodeAt(at + 2)))) {
        at = text.indexOf('\\', at + 1);
      }
      return at;
    },
    sequence: /\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/g,
    decode(sequence) {
      const text: string = sequence === '\\/' ? '/' : JSON.parse(`"${sequence}"`);
      return text < '\x80' ? text : toBytes(text);
    },
  },
];

/** The longest escape sequence: a JSON surrogate pair. */
export const LONGEST_ESCAPE = 12;

export interface Unescaped {
  readonly text: ByteString;
  /** Where a position of `text` lies in the source. */
  origin(position: number): number;
}

export function undoEscapes(source: ByteString, escaping: Escaping): Unescaped {
  const ends: number[] = [];
  const shifts: number[] = [];
  let shift = 0;
  const text = source.replace(escaping.sequence, (sequence: string, at: number) => {
    const decoded = escaping.decode(sequence);
    shift += sequence.length - decoded.length;
    ends.push(at + sequence.length - shift);
    shifts.push(shift);
    return decoded;
  });
  const origin = (position: number): number => {
    let low = 0;
    for (let high = ends.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((ends[middle] as number) <= position) low = middle + 1;
      else high = middle;
    }
    return position + (shifts[low - 1] ?? 0);
  };
  return { text, origin };
}
