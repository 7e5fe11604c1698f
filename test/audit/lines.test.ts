import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineWriter } from '../../src/audit/line-writer.ts';
import { LineReader, resultOf } from '../../src/audit/lines.ts';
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

test('lines say what was written, whatever came before them and whatever an agent puts in them', () => {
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
  fc.assert(fc.property(entries, results, check), { seed: 1, numRuns: 2000 });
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
