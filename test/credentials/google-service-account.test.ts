import { expect, test } from 'vitest';
import { Redactor } from '../../src/redact/redactor.ts';
import { standin as cli } from '../support/cli.ts';
import { newKey } from '../support/fixtures.ts';
import { newRsaKey, verifiedJwt } from '../support/jwt.ts';
import { answerJson, mockApi, mockFlags } from '../support/mock-api.ts';
import { sourced } from '../support/sources.ts';
import { startStandin } from '../support/standin.ts';

const { pem, publicKey } = newRsaKey('pkcs8');
const account = { type: 'service_account', client_email: 'bot@acme.test', private_key_id: 'k1', private_key: pem };
const keyFile = (more = {}) => JSON.stringify({ ...account, ...more }, null, 2);

async function google({ lifetime = 3599, ...more } = {}) {
  const minted = [];
  const { url } = await mockApi((_, response, body) => {
    const form = new URLSearchParams(body);
    const isGrant = form.get('grant_type') === 'urn:ietf:params:oauth:grant-type:jwt-bearer';
    const jwt = isGrant && verifiedJwt(form.get('assertion'), publicKey, 3600);
    if (!jwt) return answerJson(response, 400, { error: 'invalid_grant', error_description: form.get('assertion') });
    minted.push({ ...jwt, token: newKey() });
    answerJson(response, 200, { access_token: minted.at(-1).token, expires_in: lifetime, token_type: 'Bearer' });
  });
  return { minted, source: { kind: 'google-service-account', tokenUrl: `${url}/token`, scopes: ['a', 'b'], ...more } };
}

test('the token minted at connect, for the scopes and subject, is the one that is sent and scrubbed', async () => {
  const { minted, source } = await google({ subject: 'ann@acme.test' });
  const { sent, call, tracesOf } = await sourced(source, keyFile());
  expect(await sent()).toBe(minted[0].token);
  expect((await call()).text).toMatch(/^Bearer \*+$/);
  const claims = { iss: 'bot@acme.test', sub: 'ann@acme.test', scope: 'a b', aud: source.tokenUrl };
  expect(minted).toMatchObject([{ header: { kid: 'k1' }, claims }]);
  expect([minted[0].token, pem.split('\n')[5]].flatMap(tracesOf)).toEqual([]);
});

test('a token is replaced when it expires', async () => {
  const { minted, source } = await google({ lifetime: 1 });
  const { sent } = await sourced(source, keyFile());
  await expect
    .poll(async () =>
      minted
        .slice(1)
        .map(({ token }) => token)
        .includes(await sent()),
    )
    .toBe(true);
});

test("a key file's own token URL is never called", async () => {
  const [{ minted, source }, elsewhere] = [await google(), await mockApi()];
  const { admin, sent } = await sourced(source, keyFile());
  await admin('secret.rotate', { name: 'acme', value: keyFile({ token_uri: elsewhere.url }) });
  expect(await sent()).toBe(minted[1].token);
  expect(elsewhere.requests).toEqual([]);
});

test('a key that is rejected or malformed is not quoted, and the old one stays', async () => {
  const { minted, source } = await google();
  const { admin, sent } = await sourced(source, keyFile());
  for (const [value, message] of [
    [keyFile({ private_key: newRsaKey('pkcs8').pem }), 'answered 400: invalid_grant, ****. The old one'],
    [keyFile({ private_key: pem.slice(0, 300) }), 'not an unencrypted RSA key'],
    [pem, 'is not valid JSON'],
    [keyFile().replace(/\n}$/, ',\n}'), 'is not valid JSON at line 6.'],
    ['{}', 'JSON with client_email'],
  ]) {
    await expect(admin('secret.rotate', { name: 'acme', value })).rejects.toThrow(message);
  }
  expect(await sent()).toBe(minted[0].token);
});

test('an issuer in trouble gives the agent a retriable error, and the operator the cause', async () => {
  const { url } = await mockApi((_, response) => response.writeHead(503).end('<html>'));
  const { failure } = await sourced((await google({ tokenUrl: url })).source, keyFile());
  expect(await failure()).toMatchObject({ retriable: true, problem: `${url} answered 503` });
});

test('the command line takes the key file on standard input', async () => {
  const [{ minted, source }, { env }] = [await google(), await startStandin()];
  const flags = ['--token-url', source.tokenUrl, '--scope', 'mail', ...mockFlags()];
  const { stderr } = await cli(['connect', 'gmail', '--kind', source.kind, ...flags], { env, input: keyFile() });
  expect(minted, stderr).toMatchObject([{ claims: { scope: 'mail' } }]);
});

test('the redactor learns the private key, and not the rest of its file', async () => {
  const redactor = new Redactor();
  const { connect } = await startStandin({ redactor });
  await connect(await mockApi(), { source: (await google()).source, value: keyFile() });
  expect(redactor.mask(keyFile())).toContain('  "type": "service_account",\n  "client_email": "bot@acme.test",');
  expect(redactor.mask(pem.split('\n')[5])).toMatch(/^\*{4}.{4}$/);
});

test('a scope that Google takes for an audience is refused at connect', async () => {
  const { url } = await mockApi((_, response) => answerJson(response, 200, { id_token: newKey() }));
  await expect(sourced((await google({ tokenUrl: url })).source, keyFile())).rejects.toThrow('full URL');
});
