import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, createGzip, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { allow, keyIn, rawScene, scene, streamer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';
import { holding, percentAll } from '../support/traces.ts';

const stars = (text) => '*'.repeat(Buffer.byteLength(text));
const chunked = (parts) => `${parts.map((part) => `${part.length.toString(16)}\r\n${part}\r\n`).join('')}0\r\n\r\n`;

test('an echo in the status text, a header, the body or a trailer becomes asterisks of the same length', async () => {
  const { api, bot, key, requests } = await scene((request, response) => {
    const echo = keyIn(request);
    response.writeHead(401, `Bad ${echo}`, { 'X-Echo': `a ${echo} b`, [echo]: 'name', Trailer: 'X-Late' });
    response.addTrailers({ 'X-Late': echo });
    response.end(`got ${echo}.`);
  });
  expect(await bot.request(api.url, withPlaceholder)).toMatchObject({
    statusMessage: `Bad ${stars(key)}`,
    headers: { 'x-echo': `a ${stars(key)} b`, [stars(key)]: 'name' },
    text: `got ${stars(key)}.`,
    trailers: { 'x-late': stars(key) },
  });
  expect(await requests()).toMatchObject([{ echoed: ['acme'] }]);
});

test('an echo in an interim reply is scrubbed', async () => {
  const { api, bot, key } = await scene((request, response) => {
    response.writeEarlyHints({ link: `</${keyIn(request)}>; rel=preload` });
    response.end('done');
  });
  const socket = await bot.tls(api.host);
  socket.write(`GET / HTTP/1.1\r\nHost: ${api.host}\r\n\r\n`);
  expect(await readUntil(socket, /done/)).toContain(`</${stars(key)}>`);
});

test('an echo is scrubbed when it is percent-escaped, JSON-escaped or in base64', async () => {
  const value = `${newKey()}/+="\\é`;
  const unicode = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(value).slice(1, -1);
  const escaped = [
    encodeURIComponent(value),
    percentAll(value),
    json,
    json.replace('/', '\\/'),
    value.replace(/./g, unicode),
  ];
  const base64 = ['', 'a', 'ab'].map((shift) => Buffer.from(shift + value).toString('base64'));
  const body = [...escaped, ...base64, basic('me', value)].join('\n');
  const { api, bot } = await scene((_, response) => response.end(body), { secret: { value } });

  const { text } = await bot.request(api.url, withPlaceholder);
  expect(text.split('\n').slice(0, escaped.length)).toEqual(escaped.map(stars));
  expect(holding(value, { text })).toEqual([]);
  expect(text).toHaveLength(Buffer.byteLength(body));
});

test.each([
  [76, '\r\n'],
  [64, '\n'],
  [60, '\\n'],
])('an echo is scrubbed in base64 that is wrapped at %i columns with %j', async (width, lineBreak) => {
  const { api, bot, requests } = await scene((request, response) => {
    const encoded = Buffer.from(`${'.'.repeat(39)}${keyIn(request)}`).toString('base64');
    response.end(encoded.slice(0, width) + lineBreak + encoded.slice(width));
  });
  expect((await bot.request(api.url, withPlaceholder)).text).toMatch(/^(Li4u){13}\*+=*$/);
  expect(await requests()).toMatchObject([{ echoed: ['acme'] }]);
});

test('an echo is scrubbed wherever a chunk boundary falls', async () => {
  const value = newKey();
  const { api, bot } = await rawScene(
    (socket, head) => {
      const cut = Number(/\d+/.exec(head));
      const parts = cut === 0 ? [...value] : [value.slice(0, cut), value.slice(cut)];
      socket.write(`HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n${chunked(parts)}`);
    },
    { secret: { value } },
  );
  const tunnel = await bot.tunnel(api.host);
  for (let cut = 0; cut < value.length; cut++) expect((await tunnel.request(`/${cut}`)).text).toBe(stars(value));
});

test.each([
  ['gzip', 'gzip', gzipSync],
  ['gzip in capitals', 'GZIP', gzipSync],
  ['deflate', 'deflate', deflateSync],
  ['brotli', 'br', brotliCompressSync],
  ['two layers', 'gzip, br', (text) => brotliCompressSync(gzipSync(text))],
  ['two gzip members', 'gzip', (text) => Buffer.concat([gzipSync(text.slice(0, 20)), gzipSync(text.slice(20))])],
])('an echo compressed with %s arrives decoded and scrubbed, with headers to match', async (_, coding, compress) => {
  const { api, bot, key } = await scene((request, response) =>
    response.setHeader('Content-Encoding', coding).end(compress(`got ${keyIn(request)}`)),
  );
  const reply = await bot.request(api.url, withPlaceholder);
  expect(reply.text).toBe(`got ${stars(key)}`);
  expect(reply.headers).not.toHaveProperty('content-encoding');
});

test.each([
  ['short', gzipSync, 0],
  ['short only while compressed', gzipSync, 100_000],
  ['long', (text) => gzipSync(text, { level: 0 }), 100_000],
  ['followed by padding', (text) => Buffer.concat([gzipSync(text), Buffer.alloc(8)]), 0],
  ['without its checksum', (text) => gzipSync(text).subarray(0, -8), 0, 'broken'],
  ['with a wrong checksum', (text) => gzipSync(text).fill(0xff, gzipSync(text).length - 8), 0, 'broken'],
])(
  'a gzip reply that is %s ends the same whether it comes in one read or in several',
  async (_, pack, fill, ending) => {
    const { api, bot, key } = await rawScene(async (socket, head) => {
      const body = pack(`${' '.repeat(fill)}got ${key}`).toString('latin1');
      const reply = `HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n${chunked([body.slice(0, 30), body.slice(30)])}`;
      const cut = reply.length - Number(/\d+/.exec(head)[0]);
      socket.write(reply.slice(0, cut), 'latin1');
      await sleep(20);
      socket.write(reply.slice(cut), 'latin1');
    });
    for (const lateBytes of [0, 5, 25]) {
      const reply = await bot.request(`${api.url}/${lateBytes}`).catch(() => ({ text: 'broken' }));
      expect(reply.text).toBe(ending ?? `${' '.repeat(fill)}got ${stars(key)}`);
    }
  },
);

test('a scrubbed host is offered only encodings that Standin can decode', async () => {
  const { api, bot } = await scene();
  for (const offer of ['zstd, gzip, br', 'zstd', '*', 'compress, dcb']) {
    await bot.request(api.url, { headers: { 'Accept-Encoding': offer } });
    expect(api.requests.at(-1).headers['accept-encoding']).toMatch(/^((gzip|deflate|br|identity)(, )?)+$/);
  }
});

test.each([
  ['an unknown coding', 200, { 'Content-Encoding': 'compress' }, (text) => text],
  ['a body that is not the gzip it claims to be', 200, { 'Content-Encoding': 'gzip' }, (text) => text],
  ['a range of a compressed body', 206, { 'Content-Encoding': 'gzip' }, gzipSync],
  ['a compressed transfer coding', 200, { 'Transfer-Encoding': 'gzip, chunked' }, gzipSync],
  ['deflate without its wrapper, labelled gzip', 200, { 'Content-Encoding': 'gzip' }, deflateRawSync],
])('a reply with %s is withheld', async (_, status, headers, encode) => {
  const { api, bot, requests } = await scene((request, response) =>
    response.writeHead(status, headers).end(encode(keyIn(request))),
  );
  const reply = await bot.request(api.url, withPlaceholder).catch(() => 'broken');
  expect(['broken', 'undecodable_reply']).toContain(reply.refusal ?? reply);
  expect(await requests()).toMatchObject([{ outcome: 'failed', code: 'undecodable_reply' }]);
});

test('an echo is scrubbed for an agent without the grant, and after the key was rotated or disabled', async () => {
  const value = newKey();
  const { api, bot, admin, agent, connect } = await scene((_, response) => response.end(value), { secret: { value } });
  await connect(api, { name: 'second', agents: ['reader'] });
  expect((await (await agent('reader')).request(api.url)).text).toBe(stars(value));
  await admin('secret.rotate', { name: 'acme', value: newKey() });
  expect((await bot.request(api.url)).text).toBe(stars(value));
  await admin('secret.disable', { name: 'acme' });
  await allow(admin, api);
  expect((await (await agent('reader')).request(api.url)).text).toBe(stars(value));
});

test('a key that is rotated in during a stream is scrubbed from the rest of it', async () => {
  const { streams, respond } = streamer();
  const { api, bot, admin } = await scene(respond);
  const seen = follow(await bot.open(`${api.url}/stream`));
  const value = newKey();
  await admin('secret.rotate', { name: 'acme', value });
  streams[0].end(value);
  await seen.ended;
  expect(seen.text).toBe(`first\n${stars(value)}`);
});

test('each event of a compressed stream arrives, scrubbed, before the next is sent', async () => {
  const gzip = createGzip();
  const { api, bot, key } = await scene((_, response) => {
    response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Content-Encoding': 'gzip' }).flushHeaders();
    gzip.pipe(response);
  });
  const seen = follow(await bot.open(api.url, withPlaceholder));
  for (const count of [1, 2]) {
    gzip.write(`data: ${key}\n\n`);
    gzip.flush();
    await expect.poll(() => seen.text).toBe(`data: ${stars(key)}\n\n`.repeat(count));
  }
});

test('what is held back is the same for a right guess at the key as for a wrong one', async () => {
  const { streams, respond } = streamer();
  const { api, bot, key } = await scene(respond);
  const arrived = [];
  for (const guess of [key.slice(0, 12), 'zzzzzzzzzzzz']) {
    const seen = follow(await bot.open(`${api.url}/stream`));
    streams.at(-1).write(`line\n${guess}`);
    await expect.poll(() => seen.text).toContain('line\n');
    arrived.push(seen.text);
    streams.at(-1).end();
    await seen.ended;
    expect(seen.text).toBe(`first\nline\n${guess}`);
  }
  expect(arrived[0]).toBe(arrived[1]);
});

test('an endless run of token characters is held back only up to a bound', async () => {
  const { streams, respond } = streamer();
  const { api, bot } = await scene(respond);
  const seen = follow(await bot.open(`${api.url}/stream`));
  streams[0].write('a'.repeat(100_000));
  await expect.poll(() => seen.text.length).toBeGreaterThan(90_000);
});
