import { expect, test } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { withPlaceholder } from '../support/agent.ts';
import { skipSeconds } from '../support/clock.ts';
import { agreeAt } from '../support/consent.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { authorizationServer } from '../support/oidc.ts';
import { startStandin } from '../support/standin.ts';

async function withIssuer() {
  const standin = await startStandin();
  const issuer = await authorizationServer();
  const common = { client: JSON.stringify(issuer.client), redirectUrl: 'http://127.0.0.1:1/callback' };
  const secret = {
    name: 'crm',
    hosts: [issuer.api.host],
    agents: ['bot'],
    allowPrivate: true,
    upstreamCa: mockAuthority.ca,
  };
  const connect = (more) =>
    standin.admin('oauth.connect', { ...common, secret, tokenUrl: issuer.tokenUrl, scope: ['read'], ...more });
  const visit = async ({ signIn: { page, ticket } }) => ({ ticket, query: new URL(await agreeAt(page)).search });
  const call = async () => (await standin.agent()).request(issuer.api.url, withPlaceholder);
  return { ...standin, issuer, common, connect, visit, call, signIn: { authorizeUrl: `${issuer.url}/auth` } };
}

test('a client with no sign-in is stored at once', async () => {
  const { connect, call, issuer } = await withIssuer();
  expect(await connect()).toEqual({ notes: [], signIn: null });
  expect([(await call()).text, issuer.grants]).toEqual(['read', ['client_credentials']]);
});

test('a sign-in is finished only by its own caller, with its own state, and in time', async () => {
  const { admin, adminUrl, connect, visit, call, signIn, issuer } = await withIssuer();
  const [back, late] = [await visit(await connect(signIn)), await visit(await connect(signIn))];
  const other = { STANDIN_URL: adminUrl, STANDIN_TOKEN: (await admin('admin.token')).token };
  await expect(callAdmin(other, 'oauth.finish', back)).rejects.toThrow('not begun in this session');
  await expect(admin('oauth.finish', { ...back, query: late.query })).rejects.toThrow('not the address');
  expect(issuer.grants).toEqual([]);

  await admin('oauth.finish', back);
  expect((await call()).text).toBe('read');
  expect((await admin('audit.list', { outcome: 'changed' })).records.map(({ action }) => action)).toContain(
    'secret.connect',
  );
  await expect(connect(signIn)).rejects.toMatchObject({ code: 'secret_exists' });
  skipSeconds(601);
  await expect(admin('oauth.finish', late)).rejects.toThrow('in time');
});

test('tokens are not stored in a secret whose hosts changed during the sign-in', async () => {
  const { admin, connect, visit, signIn, common, issuer } = await withIssuer();
  await admin('oauth.finish', await visit(await connect(signIn)));
  const back = await visit(await admin('oauth.rotate', { ...common, secret: { name: 'crm' } }));
  await admin('secret.update', { name: 'crm', hosts: ['other.test'], value: JSON.stringify(issuer.client) });
  await expect(admin('oauth.finish', back)).rejects.toThrow('changed meanwhile');
});
