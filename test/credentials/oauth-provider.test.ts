import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { skipSeconds } from '../support/clock.ts';
import { authorizationServer } from '../support/oidc.ts';
import { startStandin } from '../support/standin.ts';

async function connected({ refresh = true, scopes = [], client } = {}) {
  const issuer = await authorizationServer({ client });
  const standin = await startStandin();
  const material = { ...issuer.client, refresh_token: refresh ? await issuer.refreshToken() : undefined };
  const source = { kind: 'oauth2', tokenUrl: issuer.tokenUrl, scopes };
  const { bot, key: value } = await standin.connect(issuer.api, { value: JSON.stringify(material), source });
  return { ...standin, issuer, value, call: () => bot.request(issuer.api.url, withPlaceholder) };
}

test.each(['client_secret_basic', 'client_secret_post'])(
  'client credentials by %s get exactly the scopes named, and the token from connect is kept',
  async (method) => {
    const client = { token_endpoint_auth_method: method };
    const { issuer, call } = await connected({ refresh: false, scopes: ['read'], client });
    expect(await call()).toMatchObject({ status: 200, text: 'read' });
    expect(issuer.grants).toEqual(['client_credentials']);
  },
);

test('50 callers with an expired token cause one refresh, and the grant lives on', async () => {
  const { issuer, call } = await connected();
  skipSeconds(3700);
  const replies = await Promise.all(Array.from({ length: 50 }, call));
  expect(replies.map(({ status }) => status)).toEqual(Array(50).fill(200));
  expect(issuer.grants).toHaveLength(2);
  skipSeconds(3700);
  expect((await call()).status).toBe(200);
});

test('rotating to the same client, and rolling back, never present a spent refresh token', async () => {
  const { issuer, admin, value, call } = await connected();
  await admin('secret.rotate', { name: 'acme', value });
  skipSeconds(3700);
  expect((await call()).status).toBe(200);
  await admin('secret.rollback', { name: 'acme' });
  expect((await call()).status).toBe(200);
  expect(issuer.grants).toHaveLength(4);
});

test('a rotation moves to another grant, a rejected one changes nothing, and a rollback returns to the first', async () => {
  const { issuer, admin, call } = await connected();
  const rotate = (refresh_token) =>
    admin('secret.rotate', { name: 'acme', value: JSON.stringify({ ...issuer.client, refresh_token }) });
  await expect(rotate('never-issued')).rejects.toMatchObject({
    code: 'key_rejected',
    message: expect.stringContaining('invalid_grant'),
  });
  await rotate(await issuer.refreshToken('offline_access write'));
  expect((await call()).text).toBe('offline_access write');
  await admin('secret.rollback', { name: 'acme' });
  skipSeconds(3700);
  expect((await call()).text).toBe('offline_access read');
});
