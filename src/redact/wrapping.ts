import type { Escaping } from './escapes.ts';
import type { ByteString } from './plaintext.ts';

/** Base64 is wrapped at 76 columns in MIME, at 64 in PEM, and at 60 by Ruby and so by GitHub. */
export const SHORTEST_LINE = 60;

/** Both alphabets, the CR of a CRLF, and the backslash of an escape. */
const IN_LINE = Uint8Array.from({ length: 256 }, (_, code) => (/[\w+/\\\r-]/.test(String.fromCharCode(code)) ? 1 : 0));

function endsFullLine(text: ByteString, end: number): boolean {
  if (end < SHORTEST_LINE) return false;
  for (let at = end - 1; at >= end - SHORTEST_LINE; at--) if (IN_LINE[text.charCodeAt(at)] === 0) return false;
  return true;
}

/** Whether the text up to `end` is wrapped base64, with a line break or the first half of one. */
export function endsInWrap(text: ByteString, end: number): boolean {
  const last = text.charCodeAt(end - 1);
  return (last === 0x0a || last === 0x0d) && endsFullLine(text, end - 1);
}

/** One break in every `SHORTEST_LINE` bytes at most is looked at, and in prose or JSON a few bytes rule it out. */
const wrapping = (lineBreak: string, sequence: RegExp): Escaping => ({
  next(text, from) {
    let at = text.indexOf(lineBreak, from + SHORTEST_LINE - 1);
    while (at >= 0 && !endsFullLine(text, at)) at = text.indexOf(lineBreak, at + SHORTEST_LINE);
    return at;
  },
  sequence,
  decode: () => '',
});

/** The line breaks in base64, as escapes that stand for nothing: raw, and inside up to three layers of JSON. */
export const WRAPPINGS: readonly Escaping[] = [wrapping('\n', /\r?\n/g), wrapping('\\n', /\\{1,4}(?:r\\{1,4})?n/g)];
