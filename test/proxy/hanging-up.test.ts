import { expect, test } from 'vitest';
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
