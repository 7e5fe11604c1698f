import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readReply, readUntil, withPlaceholder } from '../support/agent.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, keyIn, rawScene, scene, streamer } from '../support/scene.ts';
import { countBytes, follow, MiB, pump, stalledAt } from '../support/streams.ts';

const without = (headers, names) => headers.filter((_, index) => !names.test(headers[index & ~1]));

test('methods and raw paths arrive as they were sent', async () => {
  const { api, bot } = await scene((_, response) => response.setHeader('Content-Length', 0).end());
  const tunnel = await bot.tunnel(api.host);
  const paths = [
    '/@scope%2fname',
    '/a%2Fb%20c',
    '//a//b/',
    '/a;v=1?',
    '/?a=1&a=2&b=%zz+c&&',
    '/{a}|[b]^"c"',
    '/%E2%9C%93',
  ];
  const methods = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'PROPFIND'];
  const sent = [...paths.map((url) => ({ method: 'GET', url })), ...methods.map((method) => ({ method, url: '/' }))];
  for (const { method, url } of sent) await tunnel.request(url, { method });
  expect(api.requests).toMatchObject(sent);
});

test('headers keep their order, case, repeats and bytes in both directions, and none is added', async () => {
  const fields = [
    'anthropic-version',
    '2023-06-01',
    'X-Twice',
    'a',
    'x-EMPTY',
    '',
    'X-Twice',
    'b',
    'X-Latin',
    'caf\xe9',
  ];
  const challenge = ['WWW-Authenticate', 'Basic realm="git"', ...fields, 'Content-Length', '0'];
  const { api, bot } = await scene(
    (_, response) => {
      response.sendDate = false;
      response.writeHead(401, 'Who Goes There', challenge).end(Buffer.alloc(0));
    },
    { secret: { placeholderOnly: true } },
  );
  const reply = await bot.request(api.url, { headers: ['Host', api.host, ...fields] });
  expect(without(api.requests[0].rawHeaders, /^(host|connection)$/i)).toEqual(fields);
  expect(api.requests[0].headers.host).toBe(api.host);
  expect(reply).toMatchObject({ status: 401, statusMessage: 'Who Goes There', refusal: undefined });
  expect(without(reply.rawHeaders, /^connection$/i)).toEqual(challenge);
});

test('hop-by-hop and proxy headers go no further', async () => {
  const { api, bot } = await scene();
  const hop = { 'Proxy-Authorization': bot.authorization, 'Proxy-Connection': 'keep-alive', 'Keep-Alive': 'timeout=9' };
  await bot.request(api.url, { headers: { ...hop, Connection: 'X-Hop, Authorization', 'X-Hop': '1' } });
  expect(Object.keys(api.requests[0].headers).sort()).toEqual(['authorization', 'connection', 'host']);
});

test.each([
  ['a length', { 'Content-Length': '5' }, { 'content-length': '5' }],
  ['chunks', { 'Transfer-Encoding': 'chunked' }, { 'transfer-encoding': 'chunked' }],
])('a body framed by %s keeps that framing, with any method', async (_, headers, framing) => {
  const { api, bot } = await scene((_request, response) => response.writeHead(200, headers).end('world'));
  const framingOf = (all) => Object.fromEntries(Object.entries(all).filter(([name]) => /length|transfer/.test(name)));
  for (const method of ['POST', 'DELETE', 'GET']) {
    const reply = await bot.request(api.url, { method, headers, body: 'hello' });
    const seen = api.requests.at(-1);
    expect([seen.body, framingOf(seen.headers)], method).toEqual(['hello', framing]);
    expect([reply.text, framingOf(reply.headers)], method).toEqual(['world', framing]);
  }
});

test('replies that have no body keep their headers, and leave the tunnel usable', async () => {
  const { api, bot } = await rawScene((socket, head) => {
    const status = /\/(\d+)/.exec(head)[1];
    const length = status === '204' ? '' : 'Content-Length: 1234\r\n';
    socket.write(`HTTP/1.1 ${status} X\r\nContent-Encoding: gzip\r\n${length}\r\n`);
  });
  const tunnel = await bot.tunnel(api.host);
  const described = { text: '', headers: { 'content-length': '1234', 'content-encoding': 'gzip' } };
  expect(await tunnel.request('/200', { method: 'HEAD' })).toMatchObject({ status: 200, ...described });
  expect(await tunnel.request('/304')).toMatchObject({ status: 304, ...described });
  expect(await tunnel.request('/204')).toMatchObject({ status: 204, text: '' });
  expect((await tunnel.request('/200', { method: 'HEAD' })).status).toBe(200);
});

test.each(['gzip', 'br', 'gzip, br'])('an empty chunked body that is labelled %s is complete', async (coding) => {
  const { api, bot, requests } = await rawScene((socket) =>
    socket.write(`HTTP/1.1 202 Accepted\r\nContent-Encoding: ${coding}\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`),
  );
  expect(await bot.request(api.url)).toMatchObject({ status: 202, text: '' });
  expect(await requests()).toMatchObject([{ outcome: 'forwarded' }]);
});

test('binary bytes make the round trip unchanged', async () => {
  const { api, bot } = await scene((request, response) => request.pipe(response), { api: { streaming: true } });
  const body = randomBytes(3 * MiB);
  expect((await bot.request(api.url, { method: 'PUT', body })).bytes.equals(body)).toBe(true);
});

test('a host with no secret gets any encoding offer, and its reply stays compressed', async () => {
  const { bot, admin } = await scene();
  const body = gzipSync('hello');
  const open = await mockApi((_, response) => response.setHeader('Content-Encoding', 'gzip').end(body), {
    secure: false,
  });
  await allow(admin, open);
  const reply = await bot.request(open.url, { headers: { 'Accept-Encoding': 'zstd, gzip' } });
  expect([open.requests[0].headers['accept-encoding'], reply.bytes]).toEqual(['zstd, gzip', body]);
});

test('a 128 MiB download waits for a client that is not reading, then arrives whole', async () => {
  let progress;
  const { api, bot } = await scene((_, response) => (progress = pump(response, Buffer.alloc(MiB, 'a b\n'), 128)));
  const response = await bot.open(api.url, withPlaceholder);
  expect(await stalledAt(progress)).toBeLessThan(64 * MiB);
  expect(await countBytes(response)).toBe(128 * MiB);
});

test('a body that has all arrived, in several pieces, is sent whole', async () => {
  const { api, bot } = await scene((_, response, body) => response.end(body));
  const tunnel = await bot.tunnel(api.host);
  for (const size of [20_000, 40_000, 60_000]) {
    const request = { method: 'POST', headers: { 'Content-Length': size }, body: 'x'.repeat(size) };
    expect((await tunnel.request('/', request)).text.length).toBe(size);
  }
});

test('a 128 MiB upload carries the key, waits for an API that is not reading, then arrives whole', async () => {
  const { api, bot, key } = await scene(() => {}, { api: { streaming: true } });
  const arrival = once(api.server, 'request');
  const upload = (await bot.tunnel(api.host)).start('/', { ...withPlaceholder, method: 'POST' });
  const progress = pump(upload, Buffer.alloc(MiB), 128);
  const [request, response] = await arrival;
  expect(keyIn(request)).toBe(key);
  expect(await stalledAt(progress)).toBeLessThan(64 * MiB);
  response.end(String(await countBytes(request)));
  expect((await readReply((await once(upload, 'response'))[0])).text).toBe(String(128 * MiB));
});

test('a quiet stream outlives every timer but the one for idle streams', async () => {
  const { streams, respond } = streamer();
  const limits = {
    handshakeSeconds: 1,
    headerSeconds: 1,
    dialSeconds: 1,
    idleConnectionSeconds: 1,
    halfCloseSeconds: 1,
  };
  const { api, bot } = await scene(respond, { server: { limits } });
  const seen = follow(await bot.open(`${api.url}/stream`));
  // Connections opened later have run into those timers by the time they close.
  await Promise.all([readUntil(await bot.socket()), readUntil(await bot.tls(api.host))]);
  streams[0].end('last\n');
  expect([await seen.ended, seen.text]).toEqual(['complete', 'first\nlast\n']);
});

const cutGzip = gzipSync('first\n'.repeat(100)).subarray(0, -8).toString('latin1');

test.each([
  ['chunks stop at a clean close', 'Transfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n', 'end'],
  ['chunks stop at a reset', 'Transfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n', 'reset'],
  [
    'chunks stop on a connection marked to close',
    'Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n',
    'end',
  ],
  ['fewer bytes come than promised', 'Content-Length: 99\r\n\r\nfirst\n', 'end'],
  ['fewer bytes come on a connection marked to close', 'Connection: close\r\nContent-Length: 99\r\n\r\nfirst\n', 'end'],
  ['a body with no length stops at a reset', '\r\nfirst\n', 'reset'],
  ['a gzip stream lacks its end', `Content-Encoding: gzip\r\n\r\n${cutGzip}`, 'end'],
])('the reply breaks downstream when %s', async (_, rest, ending) => {
  let upstream;
  const { api, bot, requests } = await rawScene((socket) =>
    (upstream = socket).write(`HTTP/1.1 200 OK\r\n${rest}`, 'latin1'),
  );
  const seen = follow(await bot.open(api.url));
  await expect.poll(() => seen.text).toContain('first\n');
  if (ending === 'end') upstream.end();
  else api.sockets[0].resetAndDestroy();
  expect(await seen.ended).toBe('broken');
  expect(await requests()).toMatchObject([{ outcome: 'failed' }]);
});

test('a body with no length that ends at a clean close is complete', async () => {
  const { api, bot } = await rawScene((socket) => socket.end('HTTP/1.0 200 OK\r\n\r\nall of it'));
  expect((await bot.request(api.url)).text).toBe('all of it');
});

test('an upload that the client abandons breaks upstream too', async () => {
  const { api, bot } = await scene(() => {}, { api: { streaming: true } });
  const arrival = once(api.server, 'request');
  const tunnel = await bot.tunnel(api.host);
  tunnel
    .start('/', { method: 'POST' })
    .on('error', () => {})
    .write('half');
  const seen = follow((await arrival)[0]);
  tunnel.socket.destroy();
  expect(await seen.ended).toBe('broken');
});

test.each(['POST', 'PUT', 'DELETE'])(
  'a %s whose kept connection dies before the reply is not sent again',
  async (method) => {
    const { api, bot } = await scene((request, response) =>
      request.url === '/pay' ? request.socket.destroy() : response.end(),
    );
    const tunnel = await bot.tunnel(api.host);
    await tunnel.request('/warm');
    const reply = await tunnel.request('/pay', { method });
    await tunnel.request('/after');
    expect(JSON.parse(reply.text)).toMatchObject({ error: 'upstream_broke', retriable: false });
    expect(api.requests.map(({ url }) => url)).toEqual(['/warm', '/pay', '/after']);
  },
);
