import { once } from 'node:events';
import net from 'node:net';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { serve } from '../support/cli.ts';
import { listen, mockApi, rawApi } from '../support/mock-api.ts';
import { installed } from '../support/programs.ts';
import { allow, scene, streamer } from '../support/scene.ts';
import { countBytes, follow, MiB } from '../support/streams.ts';

async function twoAgents(limits, respond, secret = {}) {
  const world = await scene(respond, { secret: { agents: ['bot', 'peer'], ...secret }, server: { limits } });
  return { ...world, peer: await world.agent('peer') };
}

test('an agent at its connection limit is refused, another is served, and closing one frees a place', async () => {
  const { api, bot, peer } = await twoAgents({ connectionsPerAgent: 2 });
  const held = [await bot.tls(api.host), await bot.connect(api.host)];
  await expect(bot.connect(api.host)).rejects.toThrow(/429.*limit_reached/s);
  expect((await peer.request(api.url)).status).toBe(200);
  held[0].destroy();
  await expect.poll(async () => (await bot.request(api.url)).status).toBe(200);
});

test('an agent at its stream limit is refused, another is served, and ending one frees a place', async () => {
  const { streams, respond } = streamer();
  const { api, bot, peer } = await twoAgents({ streamsPerAgent: 1, streams: 2 }, respond);
  const seen = follow(await bot.open(`${api.url}/stream`));
  expect(await bot.request(api.url)).toMatchObject({ status: 429, text: expect.stringContaining('streamsPerAgent') });
  expect((await peer.request(api.url)).status).toBe(200);
  streams[0].end();
  await seen.ended;
  expect((await bot.request(api.url)).status).toBe(200);
});

test('the overall limit answers 503', async () => {
  const { api, bot, peer } = await twoAgents({ streams: 1 }, streamer().respond);
  follow(await bot.open(`${api.url}/stream`));
  expect(await peer.request(api.url)).toMatchObject({ status: 503, refusal: 'limit_reached' });
});

test("an agent's buffered bytes are bounded, apart from another's, and given back", async () => {
  const slots = [{ type: 'body', field: 'token' }];
  const { api, bot, peer } = await twoAgents({ memoryBytesPerAgent: 1000 }, streamer().respond, { slots });
  const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: `"${'a'.repeat(700)}"` };
  const held = await bot.open(`${api.url}/stream`, post);
  expect((await bot.request(api.url, post)).refusal).toBe('limit_reached');
  expect((await peer.request(api.url, post)).status).toBe(200);
  held.on('error', () => {}).destroy();
  await expect.poll(async () => (await bot.request(api.url, post)).status).toBe(200);
});

test('an agent that names hosts without end runs out of certificates, and another does not', async () => {
  const { api, bot, peer } = await twoAgents({ certificatesPerSecondPerAgent: 1 });
  const attempts = await Promise.allSettled(Array.from({ length: 60 }, (_, n) => bot.connect(`h${n}.invalid:443`)));
  expect(attempts.find(({ reason }) => reason)?.reason.message).toMatch(/429.*limit_reached/s);
  expect((await peer.request(api.url)).status).toBe(200);
});

test('silent connections cannot lock an agent out', async () => {
  const { api, bot } = await twoAgents({ anonymousConnections: 4, connections: 4, handshakeSeconds: 600 });
  const silent = [];
  for (let count = 0; count < 12; count++) silent.push(await bot.socket());
  expect((await bot.request(api.url)).status).toBe(200);
  expect(await readUntil(silent[0])).toBe('');
});

test("one agent's slow DNS does not hold up another's", async () => {
  const names = Array.from({ length: 10 }, (_, n) => `slow${n}.invalid`);
  const dns = Object.fromEntries(names.map((name) => [name, () => new Promise(() => {})]));
  const { api, bot, admin, agent, lookups } = await scene(undefined, {
    secret: { agents: ['bot', 'peer'] },
    server: { dns },
  });
  await admin('agent.policy', { agent: 'bot', policy: 'open' });
  for (const name of names)
    (await bot.tunnel(`${name}:443`))
      .start('/')
      .on('error', () => {})
      .end();
  expect((await (await agent('peer')).request(api.url)).status).toBe(200);
  expect(lookups.length).toBeLessThan(names.length);
});

test('every stage at which a client or an API can stall has a deadline', async () => {
  const limits = { handshakeSeconds: 1, headerSeconds: 1, idleStreamSeconds: 2, dialSeconds: 1 };
  const { api, bot, admin } = await twoAgents(limits, streamer().respond);
  const mute = await listen(net.createServer());
  await allow(admin, mute);
  const stalled = async (opening, bytes) => {
    const socket = await opening;
    socket.write(bytes);
    return readUntil(socket);
  };
  const [stream, dial, headers] = await Promise.all([
    bot.open(`${api.url}/stream`).then((response) => follow(response).ended),
    bot.request(mute.url),
    stalled(bot.tls(api.host), 'GET / HTTP/1.1\r\nHost:'),
    stalled(bot.socket(), 'CONN'),
    stalled(bot.connect(api.host), ''),
    stalled(bot.connect(api.host), '\x16\x03\x01'),
  ]);
  expect([stream, dial.refusal, headers.slice(0, 12)]).toEqual(['broken', 'upstream_timeout', 'HTTP/1.1 408']);
});

test('tunnels whose client never completes the close give their places back', async () => {
  const { api, bot } = await twoAgents({ connectionsPerAgent: 2, halfCloseSeconds: 1 });
  for (let count = 0; count < 2; count++) {
    const socket = await bot.connect(api.host, { allowHalfOpen: true });
    socket.resume().write(`GET / HTTP/1.1\r\nHost: wrong.invalid\r\nConnection: close\r\n\r\n`);
    await once(socket, 'end');
  }
  await expect.poll(() => Promise.all([bot.request(api.url), bot.request(api.url)])).toHaveLength(2);
});

test.each([
  ['gzip, gzip', (zeros) => gzipSync(Buffer.concat(Array(32).fill(gzipSync(zeros))))],
  [
    'br',
    (zeros) => brotliCompressSync(Buffer.concat([zeros, zeros]), { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }),
  ],
])('a "%s" bomb is cut off', async (coding, compress) => {
  const bomb = compress(Buffer.alloc(32 * MiB));
  const { api, bot, requests } = await scene((_, response) => response.setHeader('Content-Encoding', coding).end(bomb));
  await expect(countBytes(await bot.open(api.url))).rejects.toThrow();
  expect(await requests()).toMatchObject([{ code: 'undecodable_reply' }]);
});

const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok';

/** What the API writes before it closes, and the status the agent then sees. */
const HOSTILE_REPLIES = {
  nothing: ['', 502],
  'not-http': ['SSH-2.0-OpenSSH\r\n', 502],
  'half-a-head': ['HTTP/1.1 200 OK\r\nContent-', 502],
  'status-zero': ['HTTP/1.1 000 X\r\n\r\n', 502],
  'status-99': ['HTTP/1.1 099 X\r\n\r\n', 502],
  'status-999': ['HTTP/1.1 999 X\r\nContent-Length: 0\r\n\r\n', 999],
  'control-in-status-text': ['HTTP/1.1 200 O\x01K\r\nContent-Length: 0\r\n\r\n', 200, 502],
  'control-in-header': ['HTTP/1.1 200 OK\r\nX: a\x01b\r\n\r\n', 502],
  'space-in-name': ['HTTP/1.1 200 OK\r\nX Y: a\r\n\r\n', 502],
  'empty-name': ['HTTP/1.1 200 OK\r\n: a\r\n\r\n', 502],
  'two-lengths': ['HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok', 502],
  'length-and-chunks': ['HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n', 502],
  'negative-length': ['HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n', 502],
  'huge-head': [`HTTP/1.1 200 OK\r\nX: ${'a'.repeat(200_000)}\r\n\r\n`, 502],
  'bad-chunk': ['HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n', 'broken', 502],
  'length-in-trailer': [
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nContent-Length: 9\r\n\r\n',
    200,
    'broken',
  ],
  'trailer-with-length': ['HTTP/1.1 200 OK\r\nTrailer: X\r\nContent-Length: 2\r\n\r\nok', 200],
  'unasked-101': ['HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n', 502],
  'bare-101': ['HTTP/1.1 101 Switching\r\n\r\n', 502],
  'unasked-100': [`HTTP/1.1 100 Continue\r\n\r\n${OK}`, 200],
  '100-after-103': [`HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n${OK}`, 200],
  'many-interims': [`${'HTTP/1.1 102 Processing\r\n\r\n'.repeat(2000)}${OK}`, 200],
  'two-replies': [`${OK}HTTP/1.1 418 Extra\r\nContent-Length: 0\r\n\r\n`, 200],
  'bytes-after-the-end': [`${OK}surplus`, 200],
  'body-on-204': ['HTTP/1.1 204 No\r\nContent-Length: 2\r\n\r\nok', 204, 502],
};

test('the process survives hostile replies, and none spills into the next request', async () => {
  const api = await rawApi((socket, head) => {
    const hostile = HOSTILE_REPLIES[/\/(\S*)/.exec(head)[1]];
    if (hostile) socket.end(hostile[0], 'latin1');
    else socket.write(OK);
  });
  const { connect, output } = await serve();
  const { bot } = await connect(api);
  for (const [name, [, ...expected]] of Object.entries(HOSTILE_REPLIES)) {
    const { status = 'broken' } = await bot.request(`${api.url}/${name}`).catch((error) => error);
    expect.soft(expected, name).toContain(status);
    await expect.poll(() => api.sockets.every(({ destroyed }) => destroyed)).toBe(true);
    expect.soft((await bot.request(api.url)).text, `after ${name}`).toBe('ok');
  }
  expect(output.stderr).not.toContain('inside Standin');
});

test('the process survives clients that hang up or reset after any part of a conversation', async () => {
  const api = await mockApi();
  const { connect, output } = await serve();
  const { bot } = await connect(api);
  const auth = `Host: ${api.host}\r\nProxy-Authorization: ${bot.authorization}\r\n`;
  const tunnel = `CONNECT ${api.host} HTTP/1.1\r\n${auth}\r\n`;
  const post = `POST ${api.url}/ HTTP/1.1\r\n${auth}`;
  const scripts = [
    `${tunnel}\x16\x03\x01\x00\x05hello`,
    tunnel + tunnel,
    `${post}Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n`,
    `${post}Expect: 100-continue\r\nContent-Length: 2\r\n\r\nok${post}\r\n${tunnel}`,
    `${post}Connection: upgrade\r\nUpgrade: h2c\r\n\r\nPRI * HTTP/2.0\r\n\r\nSM\r\n\r\n`,
    `CONNECT ${api.host} HTTP/1.1\r\n\r\n`.repeat(6),
  ];
  for (const script of scripts) {
    for (let cut = script.length; cut > 0; cut -= 29) {
      for (const leave of ['end', 'resetAndDestroy']) {
        const socket = await bot.socket();
        await new Promise((written) => socket.resume().write(script.slice(0, cut), 'latin1', written));
        socket[leave]();
      }
    }
  }
  expect((await bot.request(api.url)).status).toBe(200);
  expect(output.stderr).not.toContain('inside Standin');
});

test.skipIf(!installed('prlimit'))('with few descriptors, one agent cannot take them all', async () => {
  const api = await mockApi();
  const { connect, agent } = await serve({ under: ['prlimit', '--nofile=1024:1024'] });
  const { bot } = await connect(api, { agents: ['bot', 'peer'] });
  const peer = await agent('peer');
  const takeAll = async () => {
    for (let count = 0; count < 1100; count++) await bot.connect(api.host);
  };
  await expect(takeAll()).rejects.toThrow(/limit_reached/);
  expect((await peer.request(api.url)).status).toBe(200);
});
