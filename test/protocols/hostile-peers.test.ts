import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { answer, collect, frame, http2Api, http2Client, PREFACE } from '../support/http2-peers.ts';
import { listen, mockAuthority } from '../support/mock-api.ts';
import { rawScene, scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';
import { follow, MiB } from '../support/streams.ts';

const getFrame = ({ host }, id = 1) =>
  frame(1, 5, id, Buffer.from([0x82, 0x87, 0x84, 1, host.length, ...Buffer.from(host)]));

test('an upgrade behind replies that the agent has not read does no harm', async () => {
  const body = Buffer.alloc(100_000, '\n');
  const { api, bot } = await scene((_, response) => response.end(body), { api: { secure: false } });
  const get = (path, more = '') =>
    `GET ${api.url}${path} HTTP/1.1\r\nHost: ${api.host}\r\nProxy-Authorization: ${bot.authorization}\r\n${more}\r\n`;
  /** Asks until the proxy stops reading, or `most` times, and gives the count. */
  const fill = async (socket, most) => {
    const before = api.requests.length;
    for (let count = 0; count < most; count++) {
      socket.write(get('/'));
      for (let waits = 0; api.requests.length - before === count; waits++) {
        if (waits === 100) return count;
        await sleep(3);
      }
    }
  };
  const full = await fill((await bot.socket()).pause(), 1000);
  const socket = (await bot.socket()).pause();
  await fill(socket, full - 1);
  await sleep(200);
  socket.write(get('/last', 'Connection: Upgrade\r\nUpgrade: websocket\r\n'));
  await sleep(50);
  await readUntil(socket);
  expect((await bot.request(api.url)).status).toBe(200);
});

test('an HTTP/2 session that an agent has broken gives back what it held', async () => {
  const api = await http2Api(() => {});
  const standin = await startStandin({ limits: { halfCloseSeconds: 1 } });
  const socket = await (await standin.connect(api)).bot.tls(api.host, { ALPNProtocols: ['h2'] });
  socket.resume().write(Buffer.concat([PREFACE, frame(4, 0, 0), getFrame(api)]));
  await expect.poll(() => api.requests).toHaveLength(1);
  socket.end(frame(0, 0, 0, Buffer.from('x')));
  await expect.poll(() => standin.requests()).toMatchObject([{ outcome: 'aborted' }]);
});

test('an HTTP/2 connection that is reset gives back what it held', async () => {
  const api = await http2Api(() => {});
  const standin = await startStandin({ limits: { halfCloseSeconds: 1 } });
  const { bot } = await standin.connect(api);
  const tcp = await bot.connect(api.host);
  const socket = tls
    .connect({ socket: tcp, servername: api.name, ca: bot.ca, ALPNProtocols: ['h2'] })
    .on('error', () => {});
  socket.resume().write(Buffer.concat([PREFACE, frame(4, 0, 0), getFrame(api)]));
  await expect.poll(() => api.requests).toHaveLength(1);
  socket.write(frame(6, 0, 0, Buffer.alloc(8)));
  tcp.resetAndDestroy();
  await expect.poll(() => standin.requests({ outcome: 'in_flight' })).toEqual([]);
});

test('an HTTP/2 agent that only stops reading is not taken for broken', async () => {
  const body = Buffer.alloc(16 * MiB, '\n');
  const api = await http2Api((stream) => answer(stream, body));
  const standin = await startStandin({ limits: { halfCloseSeconds: 1 } });
  const socket = await (await standin.connect(api)).bot.tls(api.host, { ALPNProtocols: ['h2'] });
  const wide = [frame(4, 0, 0, Buffer.from([0, 4, 64, 0, 0, 0])), frame(8, 0, 0, Buffer.from([64, 0, 0, 0]))];
  socket.pause().write(Buffer.concat([PREFACE, ...wide, getFrame(api)]));
  await sleep(2000);
  socket.resume();
  await expect.poll(() => standin.requests()).toMatchObject([{ outcome: 'forwarded' }]);
});

test('an idle HTTP/2 connection is closed in time', async () => {
  const api = await http2Api(() => {});
  const { bot } = await (await startStandin({ limits: { halfCloseSeconds: 1, idleConnectionSeconds: 1 } })).connect(
    api,
  );
  const { session } = await http2Client(bot, api.host);
  await expect.poll(() => session.destroyed).toBe(true);
});

test.each(['000', '099'])('an HTTP/2 reply with the status %s is a broken reply', async (status) => {
  const options = { ...(await mockAuthority.tlsOptions('localhost')), ALPNProtocols: ['h2'] };
  const head = frame(1, 5, 1, Buffer.from(`\x08\x03${status}`));
  const api = await listen(
    tls.createServer(options, (socket) => {
      socket.on('error', () => {}).write(frame(4, 0, 0));
      socket.on('data', () => {}).once('data', () => setTimeout(() => socket.write(head), 100));
    }),
  );
  const { bot } = await (await startStandin()).connect(api);
  expect(await bot.request(api.url)).toMatchObject({ status: 502, refusal: 'upstream_broke' });
});

test('a flood of interim replies is not passed on', async () => {
  const { api, bot } = await rawScene((socket) =>
    socket.write(`${'HTTP/1.1 103 Hint\r\nLink: </a>\r\n\r\n'.repeat(1000)}HTTP/1.1 204 No Content\r\n\r\n`),
  );
  let hints = 0;
  const stream = (await http2Client(bot, api.host)).open().on('headers', () => hints++);
  expect((await collect(stream)).status).toBe(204);
  expect(hints).toBeLessThan(100);
});

test('a reply whose outer compression ends early is not whole until the API says so', async () => {
  const replies = [];
  const { api, bot } = await scene((_, response) => {
    replies.push(response.writeHead(200, { 'Content-Encoding': 'gzip, gzip' }));
    response.write(Buffer.concat([gzipSync(gzipSync('line\n')), Buffer.alloc(8)]));
  });
  const seen = follow(await bot.open(api.url, withPlaceholder));
  await expect.poll(() => seen.text).toBe('line\n');
  replies[0].destroy();
  expect(await seen.ended).toBe('broken');
});

test('a whole HTTP/2 reply reaches a slow agent after the API has hung up', async () => {
  const body = Buffer.alloc(200_000, '\n');
  const api = await http2Api((stream) => {
    stream.on('close', () => setTimeout(() => api.sockets[0].destroy(), 50));
    answer(stream, body);
  });
  const { bot } = await (await startStandin()).connect(api);
  const stream = (await http2Client(bot, api.host)).open();
  const reply = collect(stream.pause());
  await expect.poll(() => api.sockets[0]?.destroyed).toBe(true);
  await sleep(50);
  stream.resume();
  expect([(await reply).reset, (await reply).bytes.length]).toEqual([0, body.length]);
});

test('a reply with no framing is reset when Standin cuts it', async () => {
  const { api, bot, server } = await scene((_, response) => response.write('first\n'), { api: { secure: false } });
  const socket = await bot.connect(api.host);
  socket.write(`GET / HTTP/1.0\r\n\r\n`);
  await readUntil(socket, /first/);
  const closed = new Promise((resolve) => socket.resume().on('close', resolve));
  server.hurry();
  server.stop();
  expect(await closed).toBe(true);
});
