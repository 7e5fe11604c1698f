import { expect, test } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { serve } from '../support/cli.ts';
import { mockApi } from '../support/mock-api.ts';
import { scene, streamer } from '../support/scene.ts';
import { countBytes, follow, MiB } from '../support/streams.ts';

test('on SIGTERM, idle tunnels close, a request under way finishes, and the process exits cleanly', async () => {
  const { streams, respond } = streamer();
  const api = await mockApi(respond);
  const { child, exited, connect, requests } = await serve();
  const { bot } = await connect(api);
  const idle = [await bot.tls(api.host), await bot.connect(api.host), await bot.socket()];
  const seen = follow(await bot.open(`${api.url}/stream`));

  child.kill('SIGTERM');
  await Promise.all(idle.map((socket) => readUntil(socket)));
  streams[0].end('last\n');

  expect([await seen.ended, seen.text]).toEqual(['complete', 'first\nlast\n']);
  expect(await exited).toMatchObject({ code: 0 });
  expect(await requests({ outcome: 'forwarded' })).toMatchObject([{ path: '/stream', status: 200 }]);
});

test('a stop lets a slow reader take the whole of a large reply', async () => {
  const { api, bot, server } = await scene((_, response) => response.end(Buffer.alloc(16 * MiB)));
  const response = await bot.open(api.url);
  const stopped = server.stop();
  expect(await countBytes(response)).toBe(16 * MiB);
  await stopped;
});

test('a stream that outlasts the wait is cut visibly, and its record says so', async () => {
  const { api, bot, server, requests } = await scene(streamer().respond, { server: { limits: { drainSeconds: 0.1 } } });
  const seen = follow(await bot.open(`${api.url}/stream`));
  await server.stop();
  expect(await seen.ended).toBe('broken');
  expect(await requests()).toMatchObject([{ outcome: 'aborted', reason: expect.stringContaining('stopping') }]);
});

test('a request that is pipelined during a stop is refused, and does not reach the API', async () => {
  const { streams, respond } = streamer();
  const { api, bot, server, requests } = await scene(respond);
  const socket = await bot.tls(api.host);
  socket.write(`GET /stream HTTP/1.1\r\nHost: ${api.host}\r\n\r\n`);
  await readUntil(socket, /first/);
  const idle = await bot.tls(api.host);
  const stopped = server.stop();
  await readUntil(idle);
  socket.write(`POST /late HTTP/1.1\r\nHost: ${api.host}\r\nContent-Length: 0\r\n\r\n`);
  await expect.poll(() => requests()).toContainEqual(expect.objectContaining({ path: '/late', code: 'limit_reached' }));
  streams[0].end('last\n');
  expect(await readUntil(socket)).toContain('last');
  await stopped;
  expect(api.requests).toHaveLength(1);
});
