import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { constants } from 'node:http2';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { answer, collect, frame, http2Api, http2Client, PREFACE, rawHttp2Api } from '../support/http2-peers.ts';
import { mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

const placeholder = { authorization: 'Bearer placeholder' };

async function through(api, options = {}, settings = {}) {
  const standin = await startStandin(options);
  const { key, bot } = await standin.connect(api, settings);
  return { standin, key, bot, client: await http2Client(bot, api.host) };
}

describe('each leg is negotiated by itself', () => {
  test('HTTP/2 to HTTP/2 swaps the key, relays the rest, and is audited', async () => {
    const api = await http2Api((stream) => answer(stream, 'hello', { 'x-many': ['a', 'b'] }));
    const { client, key, standin } = await through(api);
    const reply = await client.request({ ...placeholder, ':path': '/a%2fb?x=1', 'x-vendor': 'v' });
    expect(reply).toMatchObject({ status: 200, text: 'hello', reset: 0, headers: { 'x-many': 'a, b' } });
    expect(api.requests).toMatchObject([
      { ':path': '/a%2fb?x=1', ':authority': api.host, authorization: `Bearer ${key}`, 'x-vendor': 'v' },
    ]);
    expect(await standin.requests()).toMatchObject([
      { path: '/a%2fb', status: 200, outcome: 'forwarded', secrets: ['acme'] },
    ]);
  });

  test('an HTTP/2 agent reaches an API that has only HTTP/1.1, with its cookies in one header', async () => {
    const api = await mockApi((_, response, body) => response.end(body));
    const { client, key } = await through(api);
    const replies = await Promise.all(
      ['one', 'two', 'three'].map((body) => client.request({ ...placeholder, cookie: ['a=1', 'b=2'] }, body)),
    );
    expect(replies.map(({ text }) => text)).toEqual(['one', 'two', 'three']);
    expect(api.requests[0].headers).toMatchObject({ host: api.host, authorization: `Bearer ${key}` });
    expect(api.requests[0].rawHeaders).toContain('a=1; b=2');
  });

  test('an HTTP/1.1 agent reaches an API that has only HTTP/2', async () => {
    const api = await http2Api((stream) => {
      stream.respond({ ':status': 201 });
      stream.pipe(stream);
    });
    const { bot, key } = await through(api);
    for (const body of ['first', 'second']) {
      expect(await bot.request(api.url, { ...withPlaceholder, method: 'POST', body })).toMatchObject({
        status: 201,
        text: body,
      });
    }
    expect(api.requests[1].authorization).toBe(`Bearer ${key}`);
  });

  test('cleartext HTTP/2 is served under policy, and never gets a secret', async () => {
    const api = await http2Api((stream) => answer(stream), { secure: false });
    const { bot } = await (await startStandin()).connect(api);
    const client = await http2Client(bot, api.host, { cleartext: true });
    expect(await client.request()).toMatchObject({ status: 200, text: 'ok' });
    expect(await client.request(placeholder)).toMatchObject({ status: 403, refusal: 'cleartext_credential' });
    expect(api.requests.map(({ authorization }) => authorization)).toEqual([undefined]);
  });
});

test('streams that start together share one connection to the API', async () => {
  const api = await http2Api((stream) => answer(stream));
  const { client } = await through(api);
  const replies = await Promise.all(Array.from({ length: 50 }, () => client.request(placeholder)));
  expect(replies.filter(({ text }) => text === 'ok')).toHaveLength(50);
  expect(api.sockets).toHaveLength(1);
});

test('large bodies go both ways unchanged', async () => {
  const api = await http2Api((stream) => {
    stream.respond({ ':status': 200 });
    stream.pipe(stream);
  });
  const { client } = await through(api);
  const body = randomBytes(8 * 1024 * 1024);
  const reply = await client.request(placeholder, body);
  expect([reply.reset, reply.bytes.length]).toEqual([0, body.length]);
  expect(reply.bytes.equals(body)).toBe(true);
});

test('a body that has all arrived, in several frames, is sent whole', async () => {
  const api = await mockApi((_, response, body) => response.end(body));
  const { client } = await through(api);
  for (const size of [20_000, 40_000, 60_000]) {
    const body = 'x'.repeat(size);
    expect((await client.request({ ...placeholder, 'content-length': size }, body)).text.length).toBe(size);
  }
});

test.each([
  ['another :authority', { ':authority': 'other.test' }],
  ['a Host that differs from :authority', (api) => ({ ':authority': api.host, host: 'other.test' })],
])('%s is refused', async (_, headers) => {
  const api = await http2Api((stream) => answer(stream));
  const { client } = await through(api);
  const reply = await client.request({ ...placeholder, ...(typeof headers === 'function' ? headers(api) : headers) });
  expect(reply).toMatchObject({ status: 403, refusal: 'host_mismatch' });
  expect(api.requests).toEqual([]);
});

test('an echo is scrubbed in headers, a compressed body and trailers, and cookies are dropped', async () => {
  const api = await http2Api((stream, { authorization }) => {
    stream.respond(
      { ':status': 200, 'x-echo': authorization, 'content-encoding': 'gzip', 'set-cookie': 'sid=1' },
      { waitForTrailers: true },
    );
    stream.on('wantTrailers', () => stream.sendTrailers({ 'x-last': authorization })).end(gzipSync(authorization));
  });
  const { client, key } = await through(api);
  const stars = `Bearer ${'*'.repeat(key.length)}`;
  const reply = await client.request(placeholder);
  expect(reply).toMatchObject({ text: stars, headers: { 'x-echo': stars }, trailers: { 'x-last': stars } });
  expect(reply.headers).not.toHaveProperty('set-cookie');
});

test('a body slot is filled', async () => {
  const bodies = [];
  const api = await http2Api(async (stream) => {
    bodies.push((await stream.toArray()).join(''));
    answer(stream);
  });
  const { client, key } = await through(api, {}, { slots: [{ type: 'body', field: 'token' }] });
  await client.request({ 'content-type': 'application/json' }, '{"token":"placeholder"}');
  expect(bodies).toEqual([`{"token":"${key}"}`]);
});

test('rotation is seen by the next stream, and revoking resets only the streams that use the secret', async () => {
  const api = await http2Api((stream, headers) =>
    headers[':path'] === '/' ? answer(stream) : stream.respond({ ':status': 200 }),
  );
  const { client, standin } = await through(api);
  await standin.connect(api, { name: 'other' });
  const value = newKey();
  await standin.admin('secret.rotate', { name: 'acme', value });
  await client.request(placeholder);
  expect(api.requests[0].authorization).toBe(`Bearer ${value}`);

  const [doomed, spared] = ['acme', 'other'].map((name) =>
    client.open({ ':path': '/watch', authorization: `Bearer placeholder-${name}` }),
  );
  const ended = collect(doomed);
  await Promise.all([
    once(doomed, 'response'),
    once(
      spared.on('error', () => {}),
      'response',
    ),
  ]);
  await standin.admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  expect((await ended).reset).toBe(constants.NGHTTP2_INTERNAL_ERROR);
  expect((await client.request(placeholder)).status).toBe(200);
  expect(spared.closed).toBe(false);
});

describe.each([
  ['RST_STREAM(CANCEL)', (socket) => socket.write(frame(3, 0, 1, Buffer.from([0, 0, 0, 8])))],
  ['RST_STREAM(NO_ERROR)', (socket) => socket.write(frame(3, 0, 1, Buffer.alloc(4)))],
  ['a closed connection', (socket) => socket.end()],
  ['a frame that is not valid', (socket) => socket.write(frame(0, 0, 0, Buffer.from('x')))],
])('a reply cut by %s', (_, last) => {
  test('resets an HTTP/2 stream', async () => {
    const { client, standin } = await through(await rawHttp2Api(last), { limits: { halfCloseSeconds: 1 } });
    expect(await client.request(placeholder)).toMatchObject({ status: 200, reset: constants.NGHTTP2_INTERNAL_ERROR });
    expect(await standin.requests()).toMatchObject([{ outcome: 'failed', code: 'upstream_broke' }]);
  });

  test('breaks an HTTP/1.1 reply', async () => {
    const api = await rawHttp2Api(last);
    await expect(
      (await through(api, { limits: { halfCloseSeconds: 1 } })).bot.request(api.url, withPlaceholder),
    ).rejects.toThrow('aborted');
  });
});

test('a reply that ended before a reset is whole', async () => {
  const api = await rawHttp2Api((socket) =>
    socket.write(Buffer.concat([frame(0, 1, 1), frame(3, 0, 1, Buffer.alloc(4))])),
  );
  expect(await (await through(api)).client.request(placeholder)).toMatchObject({ text: 'half\n', reset: 0 });
});

test('an upload that the agent cancels never looks whole to an HTTP/1.1 API', async () => {
  const uploads = [];
  const api = await mockApi((request) => uploads.push(request.on('error', () => {}).resume()), { streaming: true });
  const { client } = await through(api);
  const cancel = new AbortController();
  client
    .open({ ':method': 'PUT' }, { signal: cancel.signal })
    .on('error', () => {})
    .write('half');
  await expect.poll(() => uploads).toHaveLength(1);
  cancel.abort();
  await expect.poll(() => uploads[0].destroyed).toBe(true);
  expect(uploads[0].complete).toBe(false);
});

test('an upload that the agent abandons is reset at an HTTP/2 API, not ended', async () => {
  const uploads = [];
  const api = await http2Api((stream) => uploads.push(stream));
  const { bot } = await through(api);
  const tunnel = await bot.tunnel(api.host);
  tunnel
    .start('/', { method: 'PUT' })
    .on('error', () => {})
    .write('half');
  await expect.poll(() => uploads).toHaveLength(1);
  const events = [];
  uploads[0]
    .resume()
    .on('end', () => events.push('end'))
    .on('aborted', () => events.push('reset'));
  tunnel.socket.destroy();
  await expect.poll(() => events[0]).toBe('reset');
  expect(uploads[0].rstCode).toBe(constants.NGHTTP2_CANCEL);
});

describe('limits', () => {
  test("a flood of streams hits the agent's limit, and another agent's call succeeds", async () => {
    const api = await http2Api((stream, headers) => headers[':path'] === '/' && answer(stream));
    const { client, standin } = await through(api, { limits: { streamsPerAgent: 20 } }, { agents: ['bot', 'calm'] });
    const replies = Array.from({ length: 60 }, () => client.request({ ':path': '/hang' }));
    expect(await Promise.all(replies.slice(20))).toMatchObject(
      Array(40).fill({ status: 429, refusal: 'limit_reached' }),
    );
    expect((await (await http2Client(await standin.agent('calm'), api.host)).request()).status).toBe(200);
  });

  test('streams that are opened and reset at once leave nothing held', async () => {
    const api = await http2Api((stream, headers) => headers[':path'] === '/' && answer(stream));
    const { client, bot } = await through(api, { limits: { streamsPerAgent: 20 } });
    for (let count = 0; count < 3000 && !client.session.destroyed; count++) {
      const stream = client.open({ ':path': '/hang' }).on('error', () => {});
      stream.close(constants.NGHTTP2_CANCEL);
      if (count % 100 === 0) await new Promise(setImmediate);
    }
    const fresh = await http2Client(bot, api.host);
    const statuses = async () =>
      (await Promise.all(Array.from({ length: 20 }, () => fresh.request()))).map(({ status }) => status);
    await expect.poll(statuses).toEqual(Array(20).fill(200));
  });

  test('an agent that does not read holds the API back, and its other streams still flow', async () => {
    let written = 0;
    const api = await http2Api((stream, headers) => {
      if (headers[':path'] === '/') return answer(stream);
      const more = () =>
        stream.write(Buffer.alloc(65536, '\n'), (error) => error || ((written += 65536) < 2 ** 28 && more()));
      stream.respond({ ':status': 200 });
      more();
    });
    const { client } = await through(api);
    await once(
      client.open({ ':path': '/endless' }).on('error', () => {}),
      'response',
    );
    for (let count = 0; count < 100; count++) expect((await client.request()).status).toBe(200);
    expect(written).toBeLessThan(4 * 1024 * 1024);
  });
});

test('a stop lets an open stream finish', async () => {
  const waiting = [];
  const api = await http2Api((stream) => waiting.push(stream));
  const { client, standin } = await through(api);
  const reply = client.request(placeholder);
  await expect.poll(() => waiting).toHaveLength(1);
  const stopped = standin.server.stop();
  answer(waiting[0], 'late');
  expect(await reply).toMatchObject({ text: 'late', reset: 0 });
  await stopped;
});

test('a client that hangs up with no GOAWAY, as curl does, gives its connection back', async () => {
  const api = await http2Api((stream) => answer(stream));
  const { bot } = await (await startStandin({ limits: { connectionsPerAgent: 1, halfCloseSeconds: 3600 } })).connect(
    api,
  );
  const socket = await bot.tls(api.host, { ALPNProtocols: ['h2'] });
  socket.write(Buffer.concat([PREFACE, frame(4, 0, 0)]));
  await once(socket, 'data');
  await once(socket.end().resume(), 'close');
  await expect.poll(() => bot.connect(api.host).then(() => 'open')).toBe('open');
});
