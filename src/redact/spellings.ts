import { percentEncode } from './escapes.ts';
import type { ByteString } from './plaintext.ts';

/** Anything shorter would match ordinary text by chance. */
export const MIN_SECRET_BYTES = 8;

export interface Spelling {
  readonly text: ByteString;
  /** Whether the base64 character just before or after also holds some of the value's bits. */
  readonly spillsBefore: boolean;
  readonly spillsAfter: boolean;
}

const jsonEscape = (bytes: ByteString): ByteString => JSON.stringify(bytes).slice(1, -1);

/** The literal forms a value comes back in. Optional escapes (`%2F`, `\u002b`, `\/`) are undone in the text instead. */
export function spellingsOf(value: ByteString): Spelling[] {
  const literal = new Set([
    value,
    value.toLowerCase(), // as a host or header name
    value.replaceAll(' ', '+'), // in a form
    jsonEscape(value),
    jsonEscape(jsonEscape(value)),
    jsonEscape(jsonEscape(jsonEscape(value))),
    // A finished line is never held back, so each line of a multi-line value must be known by itself.
    ...value.split(/[\r\n]+/),
  ]);
  const sent = new Set([value, percentEncode(value), jsonEscape(value)]);
  return [
    ...[...literal].map((text) => ({ text, spillsBefore: false, spillsAfter: false })),
    ...[...sent].flatMap(base64Spellings),
  ].filter(({ text }) => text.length >= MIN_SECRET_BYTES);
}

/** Inside a longer base64 text the value can start at any of three offsets, each with its own spelling. */
function base64Spellings(value: ByteString): Spelling[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.from('\0'.repeat(offset) + value, 'latin1');
    const from = Math.ceil((offset * 8) / 6);
    const to = Math.floor((bytes.length * 8) / 6);
    const alphabets = new Set([bytes.toString('base64').slice(from, to), bytes.toString('base64url').slice(from, to)]);
    return [...alphabets].map((text) => ({ text, spillsBefore: offset > 0, spillsAfter: bytes.length % 3 > 0 }));
  });
}
