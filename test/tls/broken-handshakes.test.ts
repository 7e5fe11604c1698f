import http from 'node:http';
import net from 'node:net';
import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { listen, mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

/** Application data that no key opens. */
const BAD_RECORD = Buffer.concat([Buffer.from([0x17, 3, 3, 0, 32]), Buffer.alloc(32)]);

/** On the first connection, a bad record comes in one piece with the end of the API's handshake. */
function spoiler(port) {
  let connections = 0;
  return (near) => {
    const far = net.connect(port, '127.0.0.1').on('error', () => {});
    near.on('close', () => far.destroy()).pipe(far);
    if (connections++ > 0) far.pipe(near);
    else far.once('data', (flight) => near.write(Buffer.concat([flight, BAD_RECORD])));
  };
}

/** An error that nothing handles would end a server, and fails the run here. */
async function expectToSurvive(host, env) {
  const standin = await startStandin({ env });
  const { bot } = await standin.connect({ host });
  expect((await bot.request(`https://${host}`, withPlaceholder)).status).toBe(502);
  expect((await bot.request(`https://${host}`, withPlaceholder)).text).toBe('ok');
}

test("a bad record right after an API's handshake fails only that request", async () => {
  const { host } = await listen(net.createServer(spoiler((await mockApi()).port)));
  await expectToSurvive(host);
});

test('so it does through a company proxy', async () => {
  const api = await mockApi(undefined, { name: 'api.test' });
  const spoil = spoiler(api.port);
  const proxy = await listen(
    http.createServer().on('connect', (_, socket) => socket.write('HTTP/1.1 200 OK\r\n\r\n', () => spoil(socket))),
  );
  await expectToSurvive(api.host, { STANDIN_UPSTREAM_PROXY: `http://127.0.0.1:${proxy.port}` });
});
