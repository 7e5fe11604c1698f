import { expect, test } from 'vitest';
import { DEFAULT_ADMIN, DEFAULT_PROXY } from '../../src/addresses.ts';
import { OPERATION_NAMES } from '../../src/admin/perform.ts';
import { AddressGuard } from '../../src/proxy/upstream/address-guard.ts';
import { readUntil } from '../support/agent.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, applyPolicy, scene } from '../support/scene.ts';

// Addresses other than loopback appear only in the classifier's table, so a broken guard dials none of them.

test('the proxy takes nothing but an agent token', async () => {
  const { api, bot, admin, token: localToken, lookups } = await scene();
  const tokens = ['', newKey(), bot.token.slice(0, -1), localToken, (await admin('admin.token')).token];
  const headers = [
    '',
    'Proxy-Authorization: Basic\r\n',
    ...tokens.map((token) => `Proxy-Authorization: ${basic('bot', token)}\r\n`),
  ];
  for (const header of headers) {
    for (const line of [`CONNECT ${api.host}`, `GET ${api.url}/`]) {
      const socket = await bot.socket();
      socket.write(`${line} HTTP/1.1\r\nHost: ${api.host}\r\n${header}\r\n`);
      expect(await readUntil(socket, /\r\n\r\n/)).toMatch(/^HTTP\/1.1 407/);
    }
  }
  expect([...api.sockets, ...lookups]).toEqual([]);
});

test('a token on one absolute-form request does not carry over to the next', async () => {
  const { api, bot } = await scene();
  const socket = await bot.socket();
  const head = `GET ${api.url}/ HTTP/1.1\r\nHost: ${api.host}\r\n`;
  socket.write(`${head}Proxy-Authorization: ${bot.authorization}\r\n\r\n${head}\r\n`);
  expect(await readUntil(socket, /1.1 \d+.*1.1 \d+/s)).toMatch(/^HTTP\/1.1 200.*HTTP\/1.1 407/s);
});

test('the admin API takes nothing but an admin token, except for health and the public CA', async () => {
  const { bot, admin, adminUrl } = await scene();
  const { token: revoked } = await admin('admin.token', { name: 'gone' });
  await admin('admin.revoke', { name: 'gone' });
  const statuses = new Set();
  for (const name of OPERATION_NAMES) {
    for (const token of [undefined, bot.token, revoked]) {
      const headers = token && { Authorization: `Bearer ${token}` };
      statuses.add((await fetch(`${adminUrl}/admin/${name}`, { method: 'POST', headers, body: '{}' })).status);
    }
  }
  expect([...statuses]).toEqual([401]);
  expect((await fetch(`${adminUrl}/health`)).status).toBe(200);
  expect(await (await fetch(`${adminUrl}/ca.pem`)).text()).toBe(bot.ca);
});

test('both listeners default to loopback', () => {
  expect([DEFAULT_PROXY, DEFAULT_ADMIN]).toEqual([
    { host: '127.0.0.1', port: 10255 },
    { host: '127.0.0.1', port: 10254 },
  ]);
});

test("Standin's own listeners are never dialed, even where a rule allows private addresses", async () => {
  const { bot, admin, adminUrl, proxyUrl } = await scene();
  for (const { port } of [new URL(adminUrl), new URL(proxyUrl)]) {
    for (const name of ['localhost', '127.0.0.1', 'alias.test', '[::ffff:127.0.0.1]']) {
      const host = `${name}:${port}`;
      await allow(admin, { host });
      expect((await bot.request(`http://${host}/health`)).refusal, host).toBe('forbidden_address');
    }
  }
});

test.each(
  Object.entries({
    forbidden: `169.254.169.254 169.254.0.1 fe80::1 ::ffff:169.254.169.254 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe
      2002:a9fe:a9fe:: fd00:ec2::254 100.100.100.200 168.63.129.16 192.0.0.192 0.0.0.0 :: 224.0.0.1 255.255.255.255`,
    private: `127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 fc00::1
      fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::`,
    public: '8.8.8.8 172.32.0.1 100.128.0.1 169.255.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808',
  }),
)('the guard knows the %s addresses', (kind, list) => {
  const guard = new AddressGuard();
  expect(list.split(/\s+/).filter((address) => guard.classify(address, 443) !== kind)).toEqual([]);
});

test('a private address is refused under an open policy, by name and however the number is spelled', async () => {
  const { bot, admin } = await scene();
  const local = await mockApi(undefined, { secure: false });
  await admin('agent.policy', { agent: 'bot', policy: 'open' });
  for (const name of ['localhost', 'looks-public.test', '127.0.0.1', '2130706433', '0x7f.1', '[::ffff:7f00:1]']) {
    expect((await bot.request(`http://${name}:${local.port}/`)).refusal, name).toBe('private_address');
  }
  expect(local.sockets).toEqual([]);
});

test('permission for a private address holds for that host and agent only, even with a connection open', async () => {
  const { bot, admin, agent } = await scene();
  const local = await mockApi(undefined, { secure: false });
  await admin('agent.policy', { agent: 'bot', policy: 'open' });
  await admin('agent.add', { agent: 'peer', policy: 'open' });
  await allow(admin, local);

  expect((await bot.request(local.url)).status).toBe(200);
  expect((await bot.request(`http://alias.test:${local.port}`)).refusal).toBe('private_address');
  expect((await (await agent('peer')).request(local.url)).refusal).toBe('private_address');
  expect(local.requests).toHaveLength(1);
});

test('a secret does not reach a private address unless the operator allowed that', async () => {
  const { api, bot } = await scene(undefined, { secret: { allowPrivate: false } });
  expect((await bot.request(api.url)).refusal).toBe('private_address');
  expect(api.sockets).toEqual([]);
});

test('a name is resolved once, and each address it gave is tried', async () => {
  const dns = { 'two.test': ['::1', '127.0.0.1'] };
  const { api, bot, lookups } = await scene(undefined, { api: { name: 'two.test' }, server: { dns } });
  expect((await bot.request(api.url)).status).toBe(200);
  expect(lookups).toEqual(['two.test']);
});

test('a denied host is not resolved', async () => {
  const { bot, admin, lookups } = await scene();
  expect((await bot.request('https://by-default.invalid/')).status).toBe(403);
  await applyPolicy(admin, [{ host: 'by-rule.invalid', action: 'deny' }], { default: 'allow' });
  expect((await bot.request('https://by-rule.invalid/')).status).toBe(403);
  expect(lookups).toEqual([]);
});
