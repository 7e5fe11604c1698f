import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineWriter } from '../../src/audit/line-writer.ts';
import { LineReader, resultOf } from '../../src/audit/lines.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { Redactor } from '../../src/redact/redactor.ts';

const text = fc.constantFrom('a', 'b', '","kind":"admin', ',"outcome":"x', '\\', '\n{"id":1', ':');
const some = (fields) => fc.record(fields, { requiredKeys: ['kind', 'outcome'].filter((key) => key in fields) });
const uses = fc.array(fc.record({ secret: text, version: fc.constantFrom(1, 2), slot: fc.constant('s') }), {
  maxLength: 2,
});
const entries = some({
  kind: fc.constant('request'),
  agent: text,
  path: text,
  query: text,
  uses,
  leaked: fc.array(text),
});
const results = some({ outcome: fc.constant('failed'), status: fc.constant(502), ms: fc.nat(), reason: text });

test('lines say what was written, whatever came before them and whatever an agent puts in them', async () => {
  const [writer, reader] = [new LineWriter(new Redactor()), new LineReader()];
  const check = (entry, result) => {
    const lines = { entry: writer.entry(32, 7, entry), result: writer.result(32, result) };
    expect(JSON.parse(lines.entry)).toEqual({ id: 32, time: 7, ...entry });
    expect(JSON.parse(lines.result)).toEqual({ of: 32, ...result });
    const { path: _path, query: _query, ...shared } = entry;
    const { ms, ...ending } = result;
    const { id, time, facts, ms: read } = reader.stored(lines);
    expect([id, resultOf(lines.result), time, read, facts]).toEqual([32, 32, 7, ms, { entry: shared, result: ending }]);
  };
  await fc.assert(fc.property(entries, results, check), { seed: 1, numRuns: 2000 });
});

test('no part of a line passes for a record', () => {
  const line = new LineWriter(new Redactor()).entry(32, 7, { kind: 'request', path: '/}', uses: [{ secret: 'a' }] });
  for (let length = 0; length < line.length; length++)
    expect(new LineReader().entry(line.slice(0, length))).toBeUndefined();
});

test.each([
  [{ query: 'token=abcdefghijklmnop&page=2' }, { query: 'token=****mnop&page=2' }],
  [{ query: '?page=2&key=abcdefghijklmnop' }, { query: '?page=2&key=****mnop' }],
  [{ query: '' }, { query: '' }],
  [{ path: '/merge/apikey:12345678/force' }, { path: '/<merge>/<apikey:****>/<force>' }],
])('%j is recorded as %j', (sent, recorded) => {
  expect(JSON.parse(new LineWriter(new Redactor()).entry(32, 7, { kind: 'request', ...sent }))).toMatchObject(recorded);
});

test('every id is written exactly', async () => {
  const writer = new LineWriter(new Redactor());
  const check = (id) => {
    expect(writer.entry(id, 7, { kind: 'request' })).toBe(`{"id":${BigInt(id)},"time":7,"kind":"request"}`);
    expect(writer.result(id, { outcome: 'failed' })).toBe(`{"of":${BigInt(id)},"outcome":"failed"}`);
  };
  // Just under a multiple of 1e8 is where a division could round up.
  const nearEdge = fc
    .tuple(fc.integer({ min: 1, max: 90_071_992 }), fc.integer({ min: -2, max: 2 }))
    .map(([high, offset]) => high * 1e8 + offset);
  const examples = [[0], [1e8 - 1], [1e8], [90_071_992e8 - 1], [Number.MAX_SAFE_INTEGER]];
  await fc.assert(fc.property(fc.oneof(nearEdge, fc.maxSafeNat()), check), { seed: 1, numRuns: 2000, examples });
});

test('no byte takes a path or a query out of its string', () => {
  const writer = new LineWriter(new Redactor());
  for (let byte = 0; byte < 256; byte++) {
    const sent = `/${String.fromCharCode(byte)}`;
    const text = Buffer.from(sent, 'latin1').toString();
    expect(writer.entry(32, 7, { kind: 'request', path: sent, query: sent })).toBe(
      JSON.stringify({ id: 32, time: 7, path: text, query: text, kind: 'request' }),
    );
  }
});

test.each(['host', 'method', 'target', 'tools'])('a value that is learned later is masked in a repeated %s', (key) => {
  const [redactor, value] = [new Redactor(), 'not-yet-in-the-vault'];
  const writer = new LineWriter(redactor);
  const entry = { kind: 'request', [key]: key === 'tools' ? [value] : value };
  const before = writer.entry(32, 7, entry);
  expect(before).toContain(value);
  redactor.learn(new Plaintext(value), 'acme');
  for (const _ of [1, 2]) expect(writer.entry(32, 7, entry)).toBe(before.replace(value, '****ault'));
});
