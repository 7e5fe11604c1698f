import { expect, test } from 'vitest';
import { githubApp } from '../../src/credentials/kinds/github-app.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { standin as cli } from '../support/cli.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { newRsaKey, verifiedJwt } from '../support/jwt.ts';
import { answerJson, mockApi } from '../support/mock-api.ts';
import { sourced } from '../support/sources.ts';
import { startStandin } from '../support/standin.ts';

const { pem, publicKey } = newRsaKey('pkcs1');
const HOUR_MS = 3_600_000;
const sourceAt = (url, more = {}) => ({
  kind: 'github-app',
  apiUrl: `${url}/api/v3`,
  appId: '12',
  installationId: 34,
  repositories: ['site'],
  ...more,
});

/** As GitHub Enterprise Server has it, with a clock that is `behind`. */
async function github({ behind = 0, ...options } = {}) {
  const minted = [];
  const { url } = await mockApi(({ method, url, headers }, response, body) => {
    if (`${method} ${url}` !== 'POST /api/v3/app/installations/34/access_tokens') return answerJson(response, 404, {});
    if (verifiedJwt(headers.authorization.replace('Bearer ', ''), publicKey, 600)?.claims.iss !== '12')
      return answerJson(response, 401, { message: 'A JSON web token could not be decoded' });
    const [token, now] = [newKey('ghs_'), Date.now() - behind];
    minted.push({ token, asked: JSON.parse(body) });
    answerJson(response, 201, { token, expires_at: new Date(now + HOUR_MS) }, { date: new Date(now).toUTCString() });
  }, options);
  return { url, minted };
}

test("a narrowed token goes into the catalog's slots, git's among them", async () => {
  const { url, minted } = await github();
  const source = sourceAt(url, { permissions: { contents: 'read' } });
  const { api, bot, sent, tracesOf } = await sourced(source, pem, { service: 'github' });
  const [{ token, asked }] = minted;
  expect(asked).toEqual({ repositories: ['site'], permissions: { contents: 'read' } });
  expect(await sent()).toBe(token);
  const headers = { Authorization: basic('x-access-token', 'placeholder') };
  const { text } = await bot.request(`${api.url}/acme/site.git/info/refs?service=git-upload-pack`, { headers });
  expect(api.requests.at(-1).headers.authorization).toBe(basic('x-access-token', token));
  expect(text).toContain('****');
  expect([token, pem.split('\n')[5]].flatMap(tracesOf)).toEqual([]);
});

test("the key's body is scrubbed from replies, and its BEGIN line is not", async () => {
  const [begin, line] = pem.split('\n');
  const api = await mockApi((_, response) => response.end(`${begin}\n${line}\n`));
  const { bot } = await (await startStandin()).connect(api, { source: sourceAt((await github()).url), value: pem });
  expect((await bot.request(api.url)).text).toBe(`${begin}\n${'*'.repeat(line.length)}\n`);
});

test('the agent cannot mint a wider token itself', async () => {
  const { api, bot } = await sourced(sourceAt((await github()).url), pem, { service: 'github' });
  const { refusal } = await bot.request(`${api.url}/api/v3/app/installations/34/access_tokens`, { method: 'POST' });
  expect(refusal).toBe('mints_credential');
});

test("a token's lifetime is read by GitHub's clock", async () => {
  const { url } = await github({ behind: 2 * HOUR_MS, secure: false });
  const { expiresAt } = await githubApp.obtain({ settings: sourceAt(url), material: new Plaintext(pem), fetch });
  expect(expiresAt).toBeGreaterThan(Date.now());
});

test.each([
  [422, 'There is at least one repository that does not exist', false],
  [403, 'This installation has been suspended', false],
  [403, 'API rate limit exceeded', true],
  [502, 'Server Error', true],
])('%i "%s" reaches the operator, and retriable is %s', async (status, message, retriable) => {
  const { url } = await mockApi((_, response) => answerJson(response, status, { message }));
  const { failure } = await sourced(sourceAt(url), pem, { check: false });
  expect(await failure()).toMatchObject({ retriable, problem: expect.stringContaining(message) });
});

test.each([
  ["another app's key", {}, () => newRsaKey('pkcs1').pem, 'key_rejected'],
  ['a token in place of the key', {}, newKey, 'invalid_value'],
  ['an empty list of repositories', { repositories: [] }, () => pem, 'invalid_input'],
  ['an empty set of permissions', { permissions: {} }, () => pem, 'invalid_input'],
])('%s is refused', async (_, more, material, code) => {
  await expect(sourced(sourceAt((await github()).url, more), material())).rejects.toMatchObject({ code });
});

test('the command line wants the API of an Enterprise host, and widening wants the key', async () => {
  const [{ url, minted }, { env }] = [await github({ secure: false }), await startStandin()];
  const app = '--kind github-app --app-id 12 --installation-id 34 --repository site --allow-private'.split(' ');
  const connect = ['connect', 'github', '--host', 'git.acme.test', ...app];
  expect((await cli(connect, { env, input: pem })).stderr).toContain('--token-url https://HOST/api/v3');
  await cli([...connect, '--token-url', `${url}/api/v3`, '--scope', 'issues:write'], { env, input: pem });
  expect(minted).toMatchObject([{ asked: { repositories: ['site'], permissions: { issues: 'write' } } }]);
  const update = ['secret', 'update', 'github', '--repository', 'other', '--json'];
  expect((await cli(update, { env })).code).toBe(1);
  expect(JSON.parse((await cli(update, { env, input: pem })).stdout).data.source).toMatchObject({
    repositories: ['other'],
    permissions: { issues: 'write' },
  });
});
