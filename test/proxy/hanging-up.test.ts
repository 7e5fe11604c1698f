import { once } from 'node:events';
import { expect, test } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { scene } from '../support/scene.ts';

test('an agent that hangs up just as its short pipelined replies arrive leaves no record open', async () => {
  let socket;
  const { api, bot, requests } = await scene(({ url }, response) => {
    response.end('ok');
    if (url === '/last') socket.destroy();
  });
  const get = (path) => `GET ${path} HTTP/1.1\r\nHost: ${api.host}\r\n\r\n`;
  for (let round = 0; round < 10; round++) {
    socket = await bot.tls(api.host);
    socket.write(get('/first') + get('/last'));
    await new Promise((closed) => socket.on('close', closed).resume());
  }
  const ended = async () => (await requests()).filter(({ ms }) => typeof ms === 'number').length;
  await expect.poll(ended, { timeout: 5000 }).toBe(20);
  expect((await bot.request(api.url)).text).toBe('ok');
});

test('an agent that stops sending in the head of a pipelined request is told so, on record', async () => {
  const { api, bot, requests } = await scene((_request, response) => response.end('ok'));
  const socket = await bot.tls(api.host);
  socket.write(`GET / HTTP/1.1\r\nHost: ${api.host}\r\n\r\nGET /next HTTP/1.1\r\nHo`);
  expect(await readUntil(socket, /ok$/)).toMatch(/^HTTP\/1.1 200/);
  expect(await readUntil(socket.end())).toMatch(/^HTTP\/1.1 400/);
  expect(await requests()).toContainEqual(expect.objectContaining({ code: 'malformed_request' }));
});

test.each(['TLSv1.2', 'TLSv1.3'])('an agent that comes back with its %s session gets a new one', async (maxVersion) => {
  const { api, bot } = await scene((_request, response) => response.end('ok'));
  const first = await bot.tls(api.host, { maxVersion });
  const session = maxVersion === 'TLSv1.2' ? first.getSession() : (await once(first.resume(), 'session'))[0];
  const second = await bot.tunnel(api.host, { maxVersion, session });
  expect(second.socket.isSessionReused()).toBe(false);
  expect((await second.request('/')).text).toBe('ok');
});
