import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { expect, test } from 'vitest';
import { CompanyProxy } from '../../src/proxy/upstream/company-proxy.ts';
import { withPlaceholder } from '../support/agent.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { answer, http2Api, http2Client } from '../support/http2-peers.ts';
import { listen, mockApi, mockAuthority, mockCaFile } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { countBytes, MiB, pump, stalledAt } from '../support/streams.ts';

/** Takes every name for loopback, and notes what it is asked. */
async function companyProxy(tlsOptions) {
  const password = `${newKey()}@/`;
  const asked = [];
  const admits = ({ method, url, headers }) =>
    asked.push(`${method} ${url}`) && headers['proxy-authorization'] === basic('me', password);
  const server = (tlsOptions ? https : http).createServer({ ...tlsOptions }, (request, response) =>
    response.writeHead(admits(request) ? 200 : 407).end('cleartext'),
  );
  server.on('connect', (request, socket) => {
    if (!admits(request)) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    const onward = net.connect(Number(request.url.split(':')[1]), '127.0.0.1').on('error', () => {});
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  const { port } = await listen(server);
  return {
    asked,
    password,
    bare: `http://127.0.0.1:${port}`,
    url: `http${tlsOptions ? 's' : ''}://me:${encodeURIComponent(password)}@127.0.0.1:${port}`,
  };
}

test('requests go through it with its password, also to a name that only it can resolve', async () => {
  const [proxy, api] = await Promise.all([companyProxy(), mockApi(undefined, { name: 'api.example' })]);
  const standin = await startStandin({ env: { HTTPS_PROXY: proxy.url } });
  const { bot, key } = await standin.connect(api, { allowPrivate: false });
  expect((await bot.request(api.url, withPlaceholder)).text).toBe('ok');
  expect(proxy.asked).toEqual([`CONNECT ${api.host}`]);
  expect(api.requests[0].headers).toMatchObject({ authorization: `Bearer ${key}` });
  expect(api.requests[0].headers).not.toHaveProperty('proxy-authorization');
  expect(standin.logs.join('')).not.toContain(proxy.password.slice(0, 20));
});

test('it may speak TLS itself, and a download through it still waits for a slow agent', async () => {
  const proxy = await companyProxy(await mockAuthority.tlsOptions('127.0.0.1'));
  let progress;
  const api = await mockApi((_, response) => (progress = pump(response, Buffer.alloc(MiB, '\n'), 64)), {
    name: 'api.example',
  });
  const standin = await startStandin({ env: { STANDIN_UPSTREAM_PROXY: proxy.url, SSL_CERT_FILE: mockCaFile() } });
  const { bot } = await standin.connect(api);
  const reply = await bot.open(api.url, withPlaceholder);
  expect(await stalledAt(progress)).toBeLessThan(48 * MiB);
  expect(await countBytes(reply)).toBe(64 * MiB);
  expect(proxy.asked).toEqual([`CONNECT ${api.host}`]);
});

test('HTTP/2 goes through it', async () => {
  const proxy = await companyProxy();
  const api = await http2Api((stream) => answer(stream), await mockAuthority.tlsOptions('h2.test'));
  const host = `h2.test:${api.port}`;
  const { bot } = await (await startStandin({ env: { HTTPS_PROXY: proxy.url } })).connect({ host });
  expect((await (await http2Client(bot, host)).request()).text).toBe('ok');
  expect(proxy.asked).toEqual([`CONNECT ${host}`]);
});

test('cleartext is handed to it as a request', async () => {
  const proxy = await companyProxy();
  const standin = await startStandin({ env: { STANDIN_UPSTREAM_PROXY: proxy.url } });
  await standin.admin('agent.add', { agent: 'bot', policy: 'open' });
  expect((await (await standin.agent()).request('http://docs.example/a?b')).status).toBe(200);
  expect(proxy.asked).toEqual(['GET http://docs.example/a?b']);
});

test('a TRACE, which it would echo, does not carry its password', async () => {
  const proxy = await companyProxy();
  const standin = await startStandin({ env: { STANDIN_UPSTREAM_PROXY: proxy.url } });
  await standin.admin('agent.add', { agent: 'bot', policy: 'open' });
  expect((await (await standin.agent()).request('http://docs.example/', { method: 'TRACE' })).status).toBe(407);
});

test('the certificate is still verified, and private addresses are still refused', async () => {
  const [proxy, api] = await Promise.all([
    companyProxy(),
    mockApi(undefined, { name: 'api.example', certificateFor: 'other.example' }),
  ]);
  const standin = await startStandin({ env: { HTTPS_PROXY: proxy.url } });
  const { bot } = await standin.connect(api);
  await standin.admin('agent.policy', { agent: 'bot', policy: 'open' });
  expect((await bot.request(api.url, withPlaceholder)).refusal).toBe('upstream_untrusted');
  expect((await bot.request(`https://inside.test:${api.port}`)).refusal).toBe('private_address');
  expect(proxy.asked).toEqual([`CONNECT ${api.host}`]);
});

test('its refusal is reported as such, and neither it nor the log gets the key', async () => {
  const [proxy, api] = await Promise.all([companyProxy(), mockApi(undefined, { name: 'api.test' })]);
  const standin = await startStandin({ env: { HTTPS_PROXY: proxy.bare } });
  const { bot, key } = await standin.connect(api);
  expect(await bot.request(api.url)).toMatchObject({
    status: 502,
    refusal: 'upstream_proxy_refused',
    text: expect.stringContaining('407'),
  });
  expect([...standin.logs, ...proxy.asked].join()).not.toContain(key);
});

test('a bypassed host is dialed directly', async () => {
  const [proxy, api] = await Promise.all([companyProxy(), mockApi(undefined, { name: 'api.corp.test' })]);
  const { bot } = await (await startStandin({ env: { HTTPS_PROXY: proxy.url, NO_PROXY: 'corp.test' } })).connect(api);
  expect((await bot.request(api.url)).text).toBe('ok');
  expect(proxy.asked).toEqual([]);
});

test.each([
  ['', 'localhost', false],
  ['*', 'a.example', false],
  ['.corp.example', 'git.corp.example', false],
  ['corp.example', 'corp.example', false],
  ['corp.example', 'notcorp.example', true],
  ['a.example:8443', 'a.example', true],
  ['x.example, 10.0.0.0/8', '10.1.2.3', false],
  ['10.0.0.0/8', '2001:db8::1', true],
  ['2001:db8::1', '2001:db8::1', false],
  ['<local>;', 'a.example', true],
])('with bypass list "%s", it carries %s: %s', (bypass, host, carried) => {
  expect(new CompanyProxy('proxy.example:3128', bypass).carries({ host, port: 443 })).toBe(carried);
});

test('Standin does not chain through itself, and can be told not to chain', () => {
  expect(
    CompanyProxy.from({ HTTPS_PROXY: `http://bot:standin_agent_${'0'.repeat(48)}@127.0.0.1:10255` }),
  ).toBeUndefined();
  expect(CompanyProxy.from({ HTTPS_PROXY: 'http://proxy.example', STANDIN_UPSTREAM_PROXY: 'none' })).toBeUndefined();
  expect(() => CompanyProxy.from({ HTTPS_PROXY: 'socks5://proxy.example' })).toThrow('not an http:// or https:// URL');
});
