import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LiteralIndex } from '../../src/redact/literal-index.ts';

const bytes = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...'ab\xff'), minLength, maxLength, size: 'max' });

test('the index finds what a naive search finds, also when literals are added between scans', async () => {
  const literalSets = fc
    .integer({ min: 8, max: 30 })
    .chain((shortest) => fc.uniqueArray(bytes(shortest, shortest + 12), { minLength: 1, maxLength: 20 }));
  await fc.assert(
    fc.property(literalSets, fc.array(fc.oneof(bytes(0, 9), fc.nat())), (literals, pieces) => {
      const text = pieces
        .map((piece) => (typeof piece === 'number' ? literals[piece % literals.length] : piece))
        .join('');
      const index = new LiteralIndex();
      const expected = [];
      for (const literal of literals) {
        index.add(literal, literal);
        for (let at = text.indexOf(literal); at >= 0; at = text.indexOf(literal, at + 1)) {
          expected.push(`${at} ${at + literal.length} ${literal}`);
        }
        const found = [];
        index.scan(text, (...match) => found.push(match.join(' ')));
        expect(found.sort()).toEqual(expected.sort());
      }
    }),
    { seed: 7, numRuns: 300 },
  );
});
