import { expect, test } from 'vitest';
import { mockApi } from '../support/mock-api.ts';
import { operatorOf, startStandin } from '../support/standin.ts';

const status = (env) => operatorOf(env).admin('status');

test('STANDIN_URL reaches a server with an admin token, until that is revoked', async () => {
  const { admin, adminUrl } = await startStandin();
  const { token } = await admin('admin.token', { name: 'ci' });
  const env = { STANDIN_URL: adminUrl, STANDIN_TOKEN: token };
  await operatorOf(env).admin('agent.add', { agent: 'bot' });
  expect((await admin('audit.list', { limit: 1 })).records).toMatchObject([{ actor: 'token ci', action: 'agent.add' }]);
  await admin('admin.revoke', { name: 'ci' });
  await expect(status(env)).rejects.toMatchObject({ code: 'unauthorized' });
});

test.each([
  [{ STANDIN_URL: 'http://standin.invalid', STANDIN_TOKEN: 't' }, 'invalid_url'],
  [{ STANDIN_URL: 'standin.invalid', STANDIN_TOKEN: 't' }, 'invalid_url'],
  [{ STANDIN_URL: 'https://standin.invalid' }, 'token_missing'],
])('%j is refused before anything is sent', async (env, code) => {
  await expect(status(env)).rejects.toMatchObject({ code, status: 400 });
});

test('a server whose certificate is not trusted gets no token', async () => {
  const api = await mockApi();
  await expect(status({ STANDIN_URL: api.url, STANDIN_TOKEN: 't' })).rejects.toMatchObject({
    code: 'server_unreachable',
  });
  expect(api.requests).toEqual([]);
});

test('a server that is not Standin is reported as such', async () => {
  const api = await mockApi(undefined, { secure: false });
  await expect(status({ STANDIN_URL: api.url, STANDIN_TOKEN: 't' })).rejects.toMatchObject({
    code: 'unexpected_reply',
  });
});

test('extra slashes in STANDIN_URL change neither the host nor the operation', async () => {
  const { adminUrl, token } = await startStandin();
  expect(await status({ STANDIN_URL: `${adminUrl}//`, STANDIN_TOKEN: token })).toMatchObject({ running: true });
});

test('a value that is not UTF-8 is refused, and not stored with other characters', async () => {
  const { admin, adminUrl, token } = await startStandin();
  const body = Buffer.from(JSON.stringify({ name: 'acme', hosts: ['acme.test'], value: 'pass-w\xf6rd-1' }), 'latin1');
  const headers = { authorization: `Bearer ${token}` };
  const reply = await fetch(`${adminUrl}/admin/secret.connect`, { method: 'POST', headers, body });
  expect(await reply.json()).toMatchObject({ error: { code: 'invalid_json' } });
  expect((await admin('secret.list')).secrets).toEqual([]);
});
