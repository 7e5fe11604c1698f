import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutTools } from '../../../src/policy/tool-list.ts';
import { DEFAULT_LIMITS } from '../../../src/proxy/limits.ts';
import { MessageInflater } from '../../../src/proxy/reply/grpc.ts';
import { ToolFilter } from '../../../src/proxy/reply/tool-filter.ts';
import { ESCAPINGS, percentDecode, percentEncode, undoEscapes } from '../../../src/redact/escapes.ts';
import { anyByte, bytesOf, chunkSizes, chunksOf, damaged, holds, JSON_PIECES, parsed, soup, textOf } from './inputs.ts';

const LIST = bytesOf(
  '{"id":1,"result":{"tools":[{"name":"drop"}, {"name":"gét","x":{"name":"drop"}},{"name":"dr\\u006fp"}]}}',
);
const hidden = (tool) => tool === 'drop';

/** What a client should make of a message. */
function shown(bytes) {
  const value = parsed(textOf(bytes));
  for (const message of [value].flat())
    if (Array.isArray(message?.result?.tools))
      message.result.tools = message.result.tools.filter((tool) => !hidden(tool?.name));
  return value;
}

function countingExchange() {
  const exchange = { held: 0, limits: DEFAULT_LIMITS, release: (bytes) => (exchange.held -= bytes) };
  return Object.assign(exchange, { holdMessage: (more) => (exchange.held += more) >= 0 });
}

test('a damaged list of tools loses the hidden ones and nothing else, or is not JSON and stays as it is', () =>
  holds(
    [damaged(fc.constantFrom(LIST, `[${LIST},${LIST}]`, LIST.replace('tools', 'to\\u006fls')), JSON_PIECES)],
    (bytes) => {
      const filtered = withoutTools(bytes, hidden);
      if (shown(bytes) === undefined) expect(filtered).toBe(bytes);
      else expect(parsed(textOf(filtered))).toEqual(shown(bytes));
    },
  ));

/** As the HTML standard reads an event stream. */
function eventsIn(bytes) {
  const events = [];
  let event = { data: [], other: [] };
  for (const line of bytes
    .replace(/^\xef\xbb\xbf/, '')
    .split(/\r\n|\r|\n/)
    .slice(0, -1)) {
    const [, name, value] = /^([^:]*):? ?(.*)$/s.exec(line);
    if (line !== '') event[name === 'data' ? 'data' : 'other'].push(name === 'data' ? value : line);
    else {
      events.push({ ...event, data: event.data.join('\n') });
      event = { data: [], other: [] };
    }
  }
  return events;
}

test('any event stream, cut anywhere, gives a client the same events but for the hidden tools', () => {
  const ends = ['\n', '\n', '\n\n', '\r', '\r\n'];
  const halves = `data:${LIST.slice(0, 8)}\ndata: ${LIST.slice(8)}`;
  const stream = soup([...ends, `data: ${LIST}\n`, `data: ${LIST}\r`, halves, 'data', 'data ', 'id: 1', ':', ' ']);
  return holds([fc.constantFrom('', '\xef\xbb\xbf'), stream, chunkSizes], (mark, rest, sizes) => {
    const exchange = countingExchange();
    const filter = ToolFilter.for(exchange, { hidden }, 'text/event-stream');
    const chunks = chunksOf(mark + rest, sizes).map((chunk) => filter.push(chunk));
    const output = Buffer.concat([...chunks, filter.flush()]).toString('latin1');
    const read = (bytes, parse) => eventsIn(bytes).map(({ data, other }) => [parse(data) ?? data, other]);
    expect(read(output, (data) => parsed(textOf(data)))).toEqual(read(mark + rest, shown));
  });
});

const framed = (flag, payload) => {
  const prefix = Buffer.of(flag, 0, 0, 0, 0);
  prefix.writeUInt32BE(payload.length, 1);
  return Buffer.concat([prefix, payload]).toString('latin1');
};

async function inflate(bytes, sizes) {
  const exchange = countingExchange();
  const output = await buffer(Readable.from(chunksOf(bytes, sizes)).pipe(new MessageInflater(exchange)));
  expect(exchange.held).toBe(0);
  return output.toString('latin1');
}

test('gRPC messages come out plain wherever they are cut, and damaged ones fail or leave none compressed', () => {
  const messages = fc.array(fc.tuple(fc.boolean(), fc.uint8Array({ maxLength: 30 })), { maxLength: 4 });
  const wire = (list) => list.map(([zipped, bytes]) => framed(+zipped, zipped ? gzipSync(bytes) : bytes)).join('');
  const cases = messages.chain((list) => fc.tuple(fc.constant(list), damaged(fc.constant(wire(list)))));
  const check = async ([list, broken], sizes) => {
    expect(await inflate(wire(list), sizes)).toBe(list.map(([, bytes]) => framed(0, bytes)).join(''));
    const output = Buffer.from(await inflate(broken, sizes).catch(({ code }) => (code ? '' : undefined)), 'latin1');
    for (let at = 0; at < output.length; at += 5 + output.readUInt32BE(at + 1)) expect(output[at] & 1).toBe(0);
  };
  return holds([cases, chunkSizes], check, 0.2);
});

test('escapes are undone as JSON.parse and unescape undo them, and positions lead back to the source', () => {
  const [percent, json] = ESCAPINGS;
  const inJson = soup([
    'a',
    'u',
    '0041',
    '\\\\',
    '\\/',
    '\\n',
    '\\"',
    '\\u00e9',
    '\\u0041',
    '\\ud83d\\ude00',
    '\\ud83d',
  ]);
  return holds([inJson, soup([...'%%4aF1g']), fc.string({ unit: anyByte })], (escaped, encoded, bytes) => {
    expect(percentDecode(percentEncode(bytes))).toBe(bytes);
    for (const [escaping, source, expected] of [
      [json, escaped, bytesOf(JSON.parse(`"${escaped}"`))],
      [percent, encoded, unescape(encoded)],
    ]) {
      const { text, origin } = undoEscapes(source, escaping);
      expect([text, origin(0), origin(text.length)]).toEqual([expected, 0, source.length]);
    }
  });
});
