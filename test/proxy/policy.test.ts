import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { http2Client } from '../support/http2-peers.ts';
import { mockApi } from '../support/mock-api.ts';
import { applyPolicy, scene } from '../support/scene.ts';

// The tests' resolver knows no `.invalid` or public name, so 502 there means that the policy let the request through.

test('a deny rule holds however the path is spelled', async () => {
  const { api, bot, admin } = await scene(undefined, { secret: { placeholderOnly: true } });
  await applyPolicy(admin, [{ host: api.host, path: '/admin/users', action: 'deny' }]);
  const tunnel = await bot.tunnel(api.host);
  const spellings = `/admin/users /admin/users/ /admin/users?x //admin/users /admin//users /admin/./users /x/../admin/users
    /../admin/users /x/%2e%2e/admin/users /%61dmin/users /admin%2fusers /admin%252Fusers /admin\\users /admin;a=b/users
    /x/..;/admin/users /admin/users%00 /admin/users#x /ADMIN/Users ${api.url}/admin/users`;
  for (const path of spellings.split(/\s+/)) expect.soft((await tunnel.request(path)).refusal, path).toBeDefined();
  await tunnel.request('/admin/users-guide');
  expect(api.requests).toMatchObject([{ url: '/admin/users-guide' }]);
});

test('an allow rule is not stretched by a spelling that leads elsewhere', async () => {
  const { api, bot, admin } = await scene(undefined, { secret: { placeholderOnly: true } });
  await applyPolicy(admin, [
    { host: api.host, path: '/public/*', action: 'allow' },
    { host: api.host, action: 'deny' },
  ]);
  for (const path of [
    '/public/../x',
    '/public/%2e%2e/x',
    '/public/..%2fx',
    '/public/..%5cx',
    '/publicity',
    '/public/a',
  ]) {
    await bot.request(api.url + path);
  }
  expect(api.requests).toMatchObject([{ url: '/public/a' }]);
});

test('a deny rule holds however the host is spelled', async () => {
  const { bot, admin } = await scene();
  await applyPolicy(admin, [{ host: 'bad.invalid', action: 'deny' }], { default: 'allow' });
  for (const url of ['https://BAD.Invalid', 'https://bad.invalid.', 'https://bad.invalid:8443', 'http://bad.invalid']) {
    expect((await bot.request(url)).refusal, url).toBe('blocked_by_policy');
  }
});

test('the first matching rule wins, also against a method override, and the record names it', async () => {
  const { api, bot, admin, requests } = await scene();
  await applyPolicy(admin, [
    { name: 'scratch', host: api.host, path: '/scratch/*', action: 'allow' },
    { name: 'no-deletes', host: api.host, methods: ['DELETE'], action: 'deny' },
  ]);
  await bot.request(`${api.url}/scratch/1`, { method: 'DELETE' });
  const denied = await bot.request(`${api.url}/repo`, { method: 'DELETE', ...withPlaceholder });
  await bot.request(`${api.url}/repo`, { method: 'POST', headers: { 'X-HTTP-Method-Override': 'delete' } });
  await bot.request(`${api.url}/repo`);
  expect(denied.text).toContain('no-deletes');
  expect((await requests()).reverse().map(({ rule, status }) => [rule, status])).toEqual([
    ['scratch', 200],
    ['no-deletes', 403],
    ['no-deletes', 403],
    [undefined, 200],
  ]);
});

test('the shipped policies allow what their names say', async () => {
  const { bot, admin } = await scene();
  for (const [policy, expected] of Object.entries({
    'connected-only': [403, 403, 403],
    'read-only-web': [502, 502, 403],
    open: [502, 502, 502],
  })) {
    await admin('agent.policy', { agent: 'bot', policy });
    const replies = await Promise.all(
      ['GET', 'HEAD', 'POST'].map((method) => bot.request('https://web.invalid', { method })),
    );
    expect(
      replies.map(({ status }) => status),
      policy,
    ).toEqual(expected);
  }
});

test("a service's companion hosts are allowed, and never get its key", async () => {
  const { bot } = await scene(undefined, { secret: { service: 'github' } });
  expect((await bot.request('https://codeload.github.com')).refusal).toBe('upstream_unreachable');
  expect((await bot.request('https://codeload.github.com', withPlaceholder)).status).toBe(403);
});

test('running the command that a refusal names allows the request', async () => {
  const { bot, env } = await scene();
  const local = await mockApi(undefined, { secure: false });
  const { fix } = JSON.parse((await bot.request(local.url)).text);
  expect(await standin(fix.replaceAll("'", '').split(' ').slice(1), { env })).toMatchObject({ code: 0 });
  expect((await bot.request(local.url)).status).toBe(200);
});

test('a faulty policy or value is refused by its place, and the last good state stays in force', async () => {
  const { api, bot, key, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, methods: ['DELETE'], action: 'deny' }]);
  await expect(applyPolicy(admin, [{ host: api.host, action: 'alow' }])).rejects.toThrow(/rules.0.*action/);
  await expect(admin('secret.rotate', { name: 'acme', value: 'abcdefgh\r\nX: y' })).rejects.toThrow(
    /byte 9.*Authorization/,
  );
  for (const method of ['DELETE', 'GET']) await bot.request(api.url, { method });
  expect(api.requests).toMatchObject([{ method: 'GET', headers: { authorization: `Bearer ${key}` } }]);
});

test('a method in lower case, which HTTP/2 lets through, meets the same rules', async () => {
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, methods: ['DELETE'], action: 'deny' }]);
  const client = await http2Client(bot, api.host);
  expect((await client.request({ ':method': 'delete' }, '')).refusal).toBe('blocked_by_policy');
  expect((await client.request({ ':method': 'trace', authorization: 'Bearer placeholder' }, '')).refusal).toBe(
    'trace_refused',
  );
  expect(api.requests).toEqual([]);
});
