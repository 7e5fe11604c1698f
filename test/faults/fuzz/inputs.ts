import * as fc from 'fast-check';

const RUNS = Number(process.env.FUZZ_RUNS ?? 1000);
const seed = Number(process.env.FUZZ_SEED ?? 1);

/** Checks a property on `FUZZ_RUNS` inputs, or on a share of that for a slow one. */
export const holds = (arbitraries, check, share = 1) =>
  fc.assert(fc.property(...arbitraries, check), { seed, numRuns: Math.ceil(RUNS * share) });

/** Texts made of the pieces that a reader treats specially. Random characters would never get past its first line. */
export const soup = (pieces, maxLength = 12) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((parts) => parts.join(''));

export const anyByte = fc.nat(255).map((code) => String.fromCharCode(code));

/** A sample with a few stretches cut out, or replaced by a piece or a byte. */
export function damaged(samples, pieces = ['']) {
  const edit = fc.tuple(fc.noBias(fc.nat()), fc.nat(3), fc.oneof(fc.constantFrom(...pieces), anyByte));
  const apply = (text, [place, length, piece]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + piece + text.slice(at + length);
  };
  return fc.tuple(samples, fc.array(edit, { maxLength: 3 })).map(([text, edits]) => edits.reduce(apply, text));
}

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

/** As buffers, of each of the sizes in turn. */
export function chunksOf(text, sizes) {
  const chunks = [];
  for (let at = 0; at < text.length; at += chunks.at(-1).length)
    chunks.push(Buffer.from(text.slice(at, at + sizes[chunks.length % sizes.length]), 'latin1'));
  return chunks;
}

export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const bytesOf = (text) => Buffer.from(text).toString('latin1');
export const textOf = (bytes) => Buffer.from(bytes, 'latin1').toString();

export const JSON_PIECES = [...'{}[]",:\\ \n', '\\"', '\\u0061', '"name":', 'null'];
