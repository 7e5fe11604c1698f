import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formFields, jsonFields } from '../../src/inject/fields.ts';

const SEEDED = { seed: 7, numRuns: 500 };
const WANTED = new Set(['token', 'auth.token']);
const names = fc.constantFrom('token', 'auth', 'auth.token', 'text', '', '"token":');
const texts = fc.string({
  unit: fc.constantFrom('a', '"', '\\', '{', ']', ':', '&', '=', ' ', '%', '+', '"token":"x"'),
});

test('the JSON reader finds what JSON.parse finds, and its spans hold exactly those values', async () => {
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      texts,
      fc.constantFrom(null, 1),
      tie('object'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
    object: fc.dictionary(names, tie('value'), { maxKeys: 4 }),
  }));
  await fc.assert(
    fc.property(fc.oneof(object, fc.array(object, { maxLength: 2 })), fc.nat(2), (document, indent) => {
      const text = JSON.stringify(document, null, indent);
      const expected = Object.entries({ token: document.token, 'auth.token': document.auth?.token })
        .filter(([, value]) => value !== undefined && value !== null)
        .map(([name, value]) => [name, typeof value === 'string' ? value : undefined]);
      const fields = jsonFields(text, WANTED);
      expect(fields.map(({ name, value }) => [name, value]).sort()).toEqual(expected.sort());
      for (const { value, start, end } of fields) expect(text.slice(start, end)).toBe(JSON.stringify(value) ?? '');
    }),
    SEEDED,
  );
});

test('the form reader finds what URLSearchParams finds', async () => {
  await fc.assert(
    fc.property(fc.array(fc.tuple(names, texts)), (pairs) => {
      const fields = formFields(new URLSearchParams(pairs).toString(), WANTED);
      expect(fields.map(({ name, value }) => [name, value])).toEqual(pairs.filter(([name]) => WANTED.has(name)));
    }),
    SEEDED,
  );
});

test.each(['{"token":"a', '{"token":"a\\', '{"token":', '{"token":"a"}}', '{/**/"token":"a"}'])(
  '%s is not JSON',
  (text) => {
    expect(jsonFields(text, WANTED)).toBeUndefined();
  },
);

const HALF = 4 * 1024 * 1024;

// Anything worse than linear would not end within the test's time limit.
test.each([
  ['deep nesting', () => jsonFields('['.repeat(HALF) + ']'.repeat(HALF), WANTED), undefined],
  [
    'many keys under a long one',
    () => jsonFields(`{"${'k'.repeat(HALF)}":{${'"a":1,'.repeat(HALF / 6)}"a":1}}`, WANTED),
    0,
  ],
  ['a repeated JSON field', () => jsonFields(`{${'"token":"abcde",'.repeat(HALF / 8)}"a":1}`, WANTED), HALF / 8],
  ['a repeated form field', () => formFields('token=abcdefghi&'.repeat(HALF / 8), WANTED), HALF / 8],
  ['form fields with no value', () => formFields('abc&'.repeat(HALF / 2), WANTED), 0],
])('8 MiB of %s is read in one pass', (_, read, count) => {
  expect(read()?.length).toBe(count);
});
