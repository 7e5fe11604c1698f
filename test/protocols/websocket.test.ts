import { randomBytes } from 'node:crypto';
import { on, once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { readReply, readUntil, withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi, mockCaFile, rawApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

const GATEWAY = { slots: [{ type: 'message', field: 'd.token' }] };

/** Echoes each message, and notes handshakes and messages. */
async function socketApi(onOpen = () => {}) {
  const api = await mockApi();
  const handshakes = [];
  const messages = [];
  const peers = [];
  new WebSocketServer({ server: api.server, perMessageDeflate: true }).on('connection', (peer, { headers }) => {
    handshakes.push(headers);
    peers.push(peer.on('error', () => {}));
    peer.on('message', (data, binary) => {
      messages.push(data.toString());
      peer.send(data, { binary });
    });
    onOpen(peer, headers);
  });
  return { ...api, handshakes, messages, peers };
}

async function dial(bot, api, options = {}) {
  const socket = await bot.tls(api.host);
  const client = new WebSocket(`wss://${api.host}/live`, { ...options, createConnection: () => socket }).on(
    'error',
    () => {},
  );
  onTestFinished(() => client.terminate());
  const incoming = on(client, 'message');
  const closed = new Promise((resolve) => client.on('close', (code, reason) => resolve([code, reason.toString()])));
  return { client, closed, next: async () => (await incoming.next()).value[0] };
}

async function through(api, settings = {}, options = {}) {
  const standin = await startStandin(options);
  const { key, bot } = await standin.connect(api, settings);
  const socket = await dial(bot, api, settings.slots ? {} : withPlaceholder);
  await once(socket.client, 'open');
  return { standin, key, bot, stars: '*'.repeat(key.length), ...socket };
}

test('the handshake is swapped, messages go both ways, and the close is relayed and audited', async () => {
  const api = await socketApi();
  const { client, next, closed, key, standin } = await through(api);
  const large = randomBytes(3_000_000);
  client.send('ends in a token-like word');
  client.send(large);
  expect(String(await next())).toBe('ends in a token-like word');
  expect((await next()).equals(large)).toBe(true);
  client.close(4000, 'bye');
  expect(await closed).toEqual([4000, 'bye']);
  expect(api.handshakes).toMatchObject([{ authorization: `Bearer ${key}` }]);
  await expect
    .poll(() => standin.requests())
    .toMatchObject([{ path: '/live', status: 101, outcome: 'forwarded', secrets: ['acme'] }]);
});

test('an echo is scrubbed in the first message, across fragments, in a ping and in the close reason', async () => {
  const api = await socketApi((peer, { authorization }) => {
    const key = authorization.slice(7);
    peer.send(key);
    peer.send(key.slice(0, 9), { fin: false });
    peer.ping(key);
    peer.send(key.slice(9));
    peer.close(4001, key);
  });
  const standin = await startStandin();
  const { key, bot } = await standin.connect(api);
  const { client, next, closed } = await dial(bot, api, withPlaceholder);
  const pinged = once(client, 'ping');
  const stars = '*'.repeat(key.length);
  expect([await next(), await next(), (await pinged)[0]].map(String)).toEqual([stars, stars, stars]);
  expect(await closed).toEqual([4001, stars]);
  expect(api.handshakes[0]).not.toHaveProperty('sec-websocket-extensions');
});

test('a host with no secret keeps its compression', async () => {
  const api = await socketApi();
  const standin = await startStandin({ env: { SSL_CERT_FILE: mockCaFile() } });
  await standin.admin('agent.add', { agent: 'bot' });
  await standin.admin('agent.allow', { agent: 'bot', rule: { host: api.host, action: 'allow', private: true } });
  const { client, next } = await dial(await standin.agent(), api);
  await once(client, 'open');
  client.send('a'.repeat(5000));
  expect(String(await next())).toBe('a'.repeat(5000));
  expect(client.extensions).toBe('permessage-deflate');
});

test('only the declared message field is swapped, with the key of that moment, and it has a record', async () => {
  const api = await socketApi();
  const { client, next, key, stars, standin } = await through(api, GATEWAY);
  const identify = (token) => `{"op": 2, "token": "placeholder", "d": {"token": "${token}", "note": "placeholder"}}`;
  for (const text of [identify('placeholder'), 'placeholder', '{"d": 7}']) client.send(text);
  expect([await next(), await next(), await next()].map(String)).toEqual([identify(stars), 'placeholder', '{"d": 7}']);

  const value = newKey();
  await standin.admin('secret.rotate', { name: 'acme', value });
  client.send(identify('placeholder-acme'));
  expect(String(await next())).toBe(identify(stars));
  expect(api.messages).toEqual([identify(key), 'placeholder', '{"d": 7}', identify(value)]);
  expect((await standin.requests()).map(({ method, uses }) => [method, uses])).toEqual([
    ['MESSAGE', [{ secret: 'acme', version: 2, slot: 'message:d.token' }]],
    ['MESSAGE', [{ secret: 'acme', version: 1, slot: 'message:d.token' }]],
    ['GET', []],
  ]);
});

test.each([
  ['{"d":{"token":"somebody-elses-key"}}', 'foreign_credential'],
  ['{"d":{"token":"placeholder","token":"placeholder"}}', 'duplicate_slot'],
])('the message %s closes the socket with the reason', async (text, code) => {
  const api = await socketApi();
  const { client, closed } = await through(api, GATEWAY);
  client.send(text);
  expect(await closed).toEqual([1008, `standin: ${code}`]);
  expect(api.messages).toEqual([]);
});

test.each([
  ['in the handshake', {}],
  ['in a message', GATEWAY],
])('revoking a secret that was sent %s ends both legs', async (_, settings) => {
  const api = await socketApi();
  const { client, next, closed, standin } = await through(api, settings);
  await standin.connect(api, { name: 'other', ...settings });
  client.send('{"d":{"token":"placeholder"}}');
  await next();
  await standin.admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  expect(await closed).toEqual([1008, 'standin: grant_revoked']);
  await expect.poll(() => api.peers[0].readyState).toBe(WebSocket.CLOSED);
});

test('an idle socket outlives the timers of HTTP', async () => {
  const api = await socketApi();
  const limits = { idleConnectionSeconds: 1, headerSeconds: 1, handshakeSeconds: 1 };
  const { client, next, bot } = await through(api, {}, { limits });
  for (let round = 0; round < 2; round++) await readUntil(await bot.tls(api.host));
  client.send('still here');
  expect(String(await next())).toBe('still here');
});

test('a connection that drops is not passed on as a clean close', async () => {
  const api = await socketApi();
  const { closed } = await through(api);
  api.peers[0].terminate();
  expect((await closed)[0]).toBeOneOf([1006, 1011]);
});

test('a long message is scrubbed in turns, and keeps its place', async () => {
  const api = await socketApi();
  const { next, key, stars } = await through(api);
  const long = (word) => `${word} `.repeat(10_000);
  for (const text of ['before', long(key), key]) api.peers[0].send(text);
  expect([await next(), await next(), await next()].map(String)).toEqual(['before', long(stars), stars]);
});

test.each([
  ['tiny fragments', (client) => client.send('x', { fin: false })],
  [
    'fragments between pongs',
    (client, count) => (count % 100 === 0 ? client.send('x', { fin: false }) : client.pong(Buffer.alloc(125))),
  ],
])('%s count for the memory that they hold', async (_, send) => {
  const { client, closed } = await through(await socketApi(), GATEWAY, { limits: { memoryBytesPerAgent: 500_000 } });
  for (let count = 0; count < 6000; count++) send(client, count);
  expect(await closed).toEqual([1008, 'standin: limit_reached']);
});

test('a message counts as memory until the agent has read it', async () => {
  const api = await socketApi();
  const large = Buffer.alloc(16_000_000);
  const { client, next, bot, standin } = await through(api, {}, { limits: { memoryBytesPerAgent: 24_000_000 } });
  for (let round = 0; round < 2; round++) {
    api.peers[0].send(large);
    expect((await next()).length).toBe(large.length);
  }
  client.pause();
  await new Promise((sent) => api.peers[0].send(large, sent));
  await once(
    (await dial(bot, api, withPlaceholder)).client.on('open', () => api.peers[1].send(large)),
    'close',
  );
  expect(await standin.requests()).toMatchObject([{ code: 'limit_reached' }, { outcome: 'in_flight' }]);
});

test('a message over the limit ends the socket', async () => {
  const api = await socketApi();
  const { closed } = await through(api, {}, { limits: { messageBytes: 1000 } });
  api.peers[0].send(Buffer.alloc(1001));
  expect(await closed).toEqual([1011, 'standin: upstream_broke']);
});

test.each([
  ["the API's own refusal is relayed", 'HTTP/1.1 401 No\r\nContent-Length: 2\r\n\r\nno', { status: 401, text: 'no' }],
  [
    'an extension that was not offered is refused',
    'HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n',
    { status: 502, refusal: 'undecodable_reply' },
  ],
  [
    'a switch to another protocol is refused',
    'HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n',
    { status: 502 },
  ],
])('%s', async (_, bytes, expected) => {
  const api = await rawApi((socket) => socket.write(bytes));
  const { bot } = await (await startStandin()).connect(api);
  const { client } = await dial(bot, api, withPlaceholder);
  expect(await readReply((await once(client, 'unexpected-response'))[1])).toMatchObject(expected);
});

test('policy judges the handshake', async () => {
  const api = await socketApi();
  const standin = await startStandin();
  const { bot } = await standin.connect(api);
  await standin.admin('policy.apply', {
    policy: { name: 'p', rules: [{ host: api.host, path: '/live', action: 'deny' }] },
    agents: ['bot'],
  });
  const { client } = await dial(bot, api, withPlaceholder);
  expect(await readReply((await once(client, 'unexpected-response'))[1])).toMatchObject({
    refusal: 'blocked_by_policy',
  });
  expect(api.sockets).toEqual([]);
});

test('an offer to upgrade to h2c is declined, and the request is served with its body', async () => {
  const api = await mockApi((_, response, body) => response.end(body));
  const { bot, key } = await (await startStandin()).connect(api);
  const tunnel = await bot.tunnel(api.host);
  const headers = {
    ...withPlaceholder.headers,
    Connection: 'Upgrade, HTTP2-Settings',
    Upgrade: 'h2c',
    'HTTP2-Settings': 'AAMA',
  };
  expect((await tunnel.request('/', { headers })).status).toBe(200);
  expect((await tunnel.request('/', { method: 'POST', headers, body: 'two' })).text).toBe('two');
  expect(api.requests[1].headers).toMatchObject({ authorization: `Bearer ${key}` });
  expect(api.requests[1].headers).not.toHaveProperty('upgrade');
});

test('a request that is pipelined behind a declined offer gets its own reply, or is not sent', async () => {
  const api = await mockApi(({ url }, response) => setTimeout(() => response.end(`reply to ${url}`), 100));
  const { bot } = await (await startStandin()).connect(api);
  const socket = await bot.tls(api.host);
  const head = (line, more = '') => `${line} HTTP/1.1\r\nHost: ${api.host}\r\n${more}\r\n`;
  socket.write(`${head('POST /a', 'Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n')}{}${head('GET /b')}`);
  await expect.poll(() => api.requests.length, { interval: 5 }).toBeGreaterThan(0);
  socket.write(head('GET /c'));
  const answered = (await readUntil(socket, /reply to \/c/)).match(/(?<=reply to )\/./g);
  // The connection may end instead, which tells the client to send the rest again.
  expect([['/a'], ['/a', '/b', '/c']]).toContainEqual(answered);
  expect(api.requests.map(({ url }) => url).sort()).toEqual(answered);
});
