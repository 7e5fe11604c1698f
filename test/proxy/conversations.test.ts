import { once } from 'node:events';
import { expect, test } from 'vitest';
import { readReply, readUntil } from '../support/agent.ts';
import { keyIn, scene, streamer } from '../support/scene.ts';
import { follow, MiB, pump } from '../support/streams.ts';

test('the head and each event arrive before the next is sent, whatever the content type', async () => {
  let upstream;
  const { api, bot } = await scene((request, response) => {
    upstream = response.writeHead(200, { 'Content-Type': request.url.slice(1) });
    upstream.flushHeaders();
  });
  for (const type of ['text/event-stream', 'application/json']) {
    const seen = follow(await bot.open(`${api.url}/${type}`));
    for (const count of [1, 2]) {
      upstream.write('data: {"a":1}\n\n');
      await expect.poll(() => seen.text).toBe('data: {"a":1}\n\n'.repeat(count));
    }
  }
});

test('both legs are kept alive, also across a refusal that left a body unread', async () => {
  const { api, bot } = await scene();
  const tunnel = await bot.tunnel(api.host);
  const statuses = [];
  for (const Authorization of ['placeholder', 'Bearer foreign', 'placeholder', 'placeholder']) {
    statuses.push(
      (await tunnel.request('/', { method: 'POST', headers: { Authorization }, body: 'a'.repeat(9999) })).status,
    );
  }
  expect(statuses).toEqual([200, 403, 200, 200]);
  expect(api.sockets).toHaveLength(1);
});

test('a kept connection that the API has closed is replaced unnoticed', async () => {
  const { api, bot } = await scene();
  const tunnel = await bot.tunnel(api.host);
  await tunnel.request('/');
  await once(api.sockets[0].end(), 'close');
  expect((await tunnel.request('/', { method: 'POST', body: 'x' })).status).toBe(200);
});

test('pipelined requests are answered in order, even when the later ones finish first', async () => {
  const { streams, respond } = streamer();
  const { api, bot, requests } = await scene(respond);
  const socket = await bot.tls(api.host);
  const get = (path, host = api.host) => `GET ${path} HTTP/1.1\r\nHost: ${host}\r\n\r\n`;
  socket.write(get('/stream') + get('/', 'wrong.invalid') + get('/'));
  await expect.poll(async () => [streams.length, (await requests({ outcome: 'forwarded' })).length]).toEqual([1, 1]);
  streams[0].end('last\n');
  expect(await readUntil(socket, /ok$/)).toMatch(/first.*last.*host_mismatch.*ok$/s);
});

test('an HTTP/1.0 client gets its reply without chunks', async () => {
  const { api, bot } = await scene((_, response) => response.write('a\n', () => response.end('b')));
  const socket = await bot.tls(api.host);
  socket.write('GET / HTTP/1.0\r\n\r\n');
  expect(await readUntil(socket)).toMatch(/^HTTP\/1.1 200.*\r\n\r\na\nb$/s);
});

test('100 Continue comes once for an allowed request, and never for a refused one', async () => {
  const { api, bot, key } = await scene();
  const put = (token) =>
    `PUT / HTTP/1.1\r\nHost: ${api.host}\r\nAuthorization: ${token}\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n`;
  const socket = await bot.tls(api.host);
  socket.write(put('placeholder'));
  expect(await readUntil(socket, /\r\n\r\n/)).toBe('HTTP/1.1 100 Continue\r\n\r\n');
  socket.write('hello');
  expect(await readUntil(socket, /ok$/)).toMatch(/^HTTP\/1.1 200/);
  socket.write(put('foreign'));
  expect(await readUntil(socket, /}\n/)).toMatch(/^HTTP\/1.1 403/);
  expect(api.requests.map((request) => [keyIn(request), request.body])).toEqual([[key, 'hello']]);
});

test('a refusal in place of 100 Continue closes the connection, or the next request would be taken for the body', async () => {
  const { api, bot } = await scene();
  const socket = await bot.tls(api.host);
  socket.write(
    `PUT / HTTP/1.1\r\nHost: ${api.host}\r\nAuthorization: foreign\r\nExpect: 100-continue\r\nContent-Length: 500\r\n\r\n`,
  );
  expect(await readUntil(socket, /}\n/)).toMatch(/^HTTP\/1.1 403.*\r\nConnection: close\r\n/s);
  expect(await readUntil(socket)).toBe('');
});

test.each([
  ['stays open', 'GET /last HTTP/1.1\r\nHost: HOST\r\n\r\n', /last$/],
  ['the client asks to close', 'GET /last HTTP/1.1\r\nHost: HOST\r\nConnection: close\r\n\r\n', undefined],
  ['ends with HTTP/1.0', 'GET /last HTTP/1.0\r\n\r\n', undefined],
])('short pipelined replies keep their order and bytes on a connection that %s', async (_, last, until) => {
  const { api, bot } = await scene(({ url }, response) => {
    const body = Buffer.from(`\xff\xc3\xa9\0${url}`, 'latin1');
    response.statusCode = url === '/304' ? 304 : 200;
    setTimeout(() => response.end(body), url === '/slow' ? 30 : 0);
  });
  const socket = await bot.tls(api.host);
  const lines = ['GET /slow', 'HEAD /head', 'GET /304', 'GET /quick'];
  socket.write(
    [...lines.map((line) => `${line} HTTP/1.1\r\nHost: HOST\r\n\r\n`), last].join('').replaceAll('HOST', api.host),
  );
  const replies = (await readUntil(socket, until)).split('HTTP/1.1 ').slice(1);
  const bodies = ['/slow', '', '', '/quick', '/last'].map((url) => url && `\xff\xc3\xa9\0${url}`);
  expect(replies.map((reply) => reply.split('\r\n\r\n')[1])).toEqual(bodies);
});

test.each([
  ['a length', { 'Content-Length': String(32 * MiB) }],
  ['chunks', {}],
])('an early 413 reaches a client that is still uploading with %s', async (_, headers) => {
  const { api, bot } = await scene((_request, response) => response.writeHead(413).end('too big'), {
    api: { streaming: true },
  });
  const upload = (await bot.tunnel(api.host)).start('/', { method: 'PUT', headers }).on('error', () => {});
  pump(upload, Buffer.alloc(MiB), 32);
  expect(await readReply((await once(upload, 'response'))[0])).toMatchObject({ status: 413, text: 'too big' });
  expect((await bot.request(api.url)).status).toBe(413);
});

test('a client that leaves ends the request upstream', async () => {
  const { api, bot } = await scene(() => {});
  const tunnel = await bot.tunnel(api.host);
  tunnel
    .start('/')
    .on('error', () => {})
    .end();
  await once(api.server, 'request');
  tunnel.socket.destroy();
  await expect.poll(() => api.sockets[0].destroyed).toBe(true);
});

test('a request to upgrade that the API declines gets its ordinary reply', async () => {
  const { api, bot } = await scene();
  const headers = { Connection: 'Upgrade, HTTP2-Settings', Upgrade: 'h2c', 'HTTP2-Settings': '' };
  for (const body of ['one', 'two']) {
    const tunnel = await bot.tunnel(api.host);
    const reply = await tunnel.request('/', { method: 'POST', headers, body });
    expect(reply).toMatchObject({ text: 'ok', headers: { connection: 'close' } });
  }
  expect(api.requests.map(({ body }) => body)).toEqual(['one', 'two']);
});
