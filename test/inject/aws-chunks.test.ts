import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/errors.ts';
import { ChunkSigner } from '../../src/inject/aws/chunks.ts';
import { sha256, signedChunks } from '../support/aws.ts';

function signAgain(pieces, hasTrailers) {
  const room = { reserve: () => undefined, release: () => {} };
  const signer = new ChunkSigner((...lines) => sha256(lines.join()), 'seed', hasTrailers, room);
  const output = [...pieces.map((piece) => signer.write(piece)), signer.end()].flat();
  return output.find((part) => part instanceof Refusal) ?? Buffer.concat(output);
}

test('a body is signed alike wherever it is cut, keeps its length, and is refused if it breaks off', async () => {
  const chunks = fc.array(fc.uint8Array({ minLength: 1, maxLength: 40 }), { maxLength: 4 });
  const trailers = fc.constantFrom(undefined, 'x-amz-checksum-crc32:AAAAAA==');
  const holds = async (data, trailer, cut) => {
    const { body } = await signedChunks({ host: 's3.test' }, '/b/k', data, trailer);
    const whole = signAgain([body], Boolean(trailer));
    const bytes = [...body].map((byte) => Buffer.of(byte));
    expect(whole.length).toBe(body.length);
    expect(signAgain(bytes, Boolean(trailer))).toEqual(whole);
    expect(signAgain([body.subarray(0, cut % (body.length - 4))], Boolean(trailer))).toBeInstanceOf(Refusal);
  };
  await fc.assert(fc.property(chunks, trailers, fc.nat(), holds), { seed: 1, numRuns: 50 });
});
