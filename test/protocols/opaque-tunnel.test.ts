import { randomBytes } from 'node:crypto';
import net from 'node:net';
import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { listen, mockApi, mockAuthority } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

async function tunnelTo(api, { before = [], rule = {}, ...options } = {}) {
  const standin = await startStandin(options);
  for (const agent of ['bot', 'calm']) await standin.admin('agent.add', { agent });
  const rules = [...before, { name: 'pinned', host: api.host, action: 'tunnel', private: true, ...rule }];
  await standin.admin('policy.apply', { policy: { name: 'p', rules }, agents: ['bot', 'calm'] });
  return { standin, bot: await standin.agent() };
}

const tcpServer = (serve) => listen(net.createServer({ allowHalfOpen: true }, serve));

test("the agent sees the API's own certificate, gets no secret put in, and the tunnel is audited", async () => {
  const api = await mockApi();
  const { standin, bot } = await tunnelTo(api);
  await standin.connect(api);
  const tunnel = await bot.tunnel(api.host, { ca: mockAuthority.ca });
  expect((await tunnel.request('/', withPlaceholder)).text).toBe('ok');
  expect(api.requests[0].headers.authorization).toBe('Bearer placeholder');
  expect(await standin.requests()).toMatchObject([
    { method: 'CONNECT', port: api.port, rule: 'pinned', outcome: 'in_flight' },
  ]);
  tunnel.socket.end();
  await expect.poll(() => standin.requests()).toMatchObject([{ outcome: 'tunneled', status: 200, secrets: [] }]);
});

test('any bytes pass, the server may speak first, and each direction closes by itself', async () => {
  const api = await tcpServer((socket) => {
    socket.write('hello\n');
    socket.pipe(socket);
  });
  const { bot } = await tunnelTo(api);
  const socket = await bot.socket({ allowHalfOpen: true });
  const bytes = randomBytes(4_000_000);
  socket.write(`CONNECT ${api.host} HTTP/1.1\r\nProxy-Authorization: ${bot.authorization}\r\n\r\n`);
  socket.end(bytes);
  const all = Buffer.concat(await socket.toArray());
  expect(all.equals(Buffer.concat([Buffer.from('HTTP/1.1 200 OK\r\n\r\nhello\n'), bytes]))).toBe(true);
});

test('the guard holds', async () => {
  const api = await tcpServer(() => {});
  const { bot } = await tunnelTo(api, { rule: { private: false } });
  await expect(bot.connect(api.host)).rejects.toThrow(/403.*private_address/s);
  expect(api.sockets).toEqual([]);
});

test('a deny rule above it has the host intercepted, so that the deny holds', async () => {
  const api = await mockApi();
  const { standin, bot } = await tunnelTo(api, { before: [{ host: api.host, methods: ['DELETE'], action: 'deny' }] });
  await standin.connect(api);
  expect((await bot.request(api.url, { method: 'DELETE' })).refusal).toBe('blocked_by_policy');
  await bot.request(api.url, withPlaceholder);
  expect(api.requests).toMatchObject([{ method: 'GET', headers: { authorization: 'Bearer placeholder' } }]);
});

test.each([
  ['disabling the agent', 'agent.disable', { agent: 'bot' }],
  ['taking the rule away', 'policy.apply', { policy: { name: 'p', default: 'allow' } }],
])('%s closes both legs', async (_, operation, input) => {
  const api = await tcpServer((socket) => socket.resume());
  const { standin, bot } = await tunnelTo(api);
  const socket = await bot.connect(api.host);
  await standin.admin(operation, input);
  await readUntil(socket);
  await expect.poll(() => api.sockets[0].readableEnded || api.sockets[0].destroyed).toBe(true);
  expect(await standin.requests()).toMatchObject([{ outcome: 'aborted' }]);
});

test("half-closed tunnels hit the agent's limit while another agent gets through, and then expire", async () => {
  const api = await tcpServer((socket) => socket.resume());
  const { standin, bot } = await tunnelTo(api, { limits: { connectionsPerAgent: 5, halfCloseSeconds: 2 } });
  const halves = await Promise.all(Array.from({ length: 5 }, () => bot.connect(api.host, { allowHalfOpen: true })));
  for (const socket of halves) socket.end();
  await expect(bot.connect(api.host)).rejects.toThrow(/429.*limit_reached/s);
  await (await standin.agent('calm')).connect(api.host);
  await Promise.all(halves.map((socket) => readUntil(socket)));
  await expect.poll(() => bot.connect(api.host).then(() => 'open')).toBe('open');
});

test('a rule for a tunnel cannot name a path', async () => {
  await expect(tunnelTo({ host: 'a.test' }, { rule: { path: '/x' } })).rejects.toThrow('cannot name methods or a path');
});
