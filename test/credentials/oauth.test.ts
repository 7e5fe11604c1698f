import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { standin as cli, serve } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { basic, newKey, tempFolder } from '../support/fixtures.ts';
import { mockIssuer } from '../support/issuer.ts';
import { mockApi, mockAuthority, mockFlags } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

async function connected({ answer, start = startStandin, client: more, hosts } = {}) {
  const issuer = await mockIssuer();
  if (answer) issuer.answer = answer;
  const api = await mockApi((_, response) => response.writeHead(api.status ?? 200).end(api.say ?? 'ok'));
  const standin = await start();
  const client = { client_id: 'app', client_secret: newKey('cs_'), refresh_token: newKey('rt_'), ...more };
  const source = { kind: 'oauth2', tokenUrl: issuer.tokenUrl };
  const settings = { value: JSON.stringify(client), source, hosts: hosts?.(issuer) ?? [api.host] };
  const { bot, key: value } = await standin.connect(api, settings);
  const call = (agent = bot) => agent.request(api.url, withPlaceholder);
  const sent = async (agent) =>
    (await call(agent)).status === 200 && api.requests.at(-1).headers.authorization.slice(7);
  const problem = async () => (await standin.admin('secret.show', { name: 'acme' })).problem;
  return { ...standin, issuer, api, bot, client, value, source, call, sent, problem };
}

test('the command needs only a token URL and the client, and no server', async () => {
  const issuer = await mockIssuer();
  const env = { STANDIN_HOME: tempFolder() };
  const client = { client_id: 'app', client_secret: newKey() };
  const flags = ['--host', 'api.acme.test', '--token-url', issuer.tokenUrl, '--scope', 'a', '--scope', 'b c'];
  const args = ['connect', 'acme', '--kind', 'oauth2', ...flags, ...mockFlags(), '--json'];

  const broken = await cli(args, { env, input: `{"client_secret": ${client.client_secret}}` });
  expect(JSON.parse(broken.stderr).error.code).toBe('invalid_value');
  expect(broken.stderr).not.toContain(client.client_secret.slice(0, 10));
  expect(JSON.parse((await cli(args, { env, input: JSON.stringify(client) })).stdout).ok).toBe(true);
  expect(issuer.forms).toEqual([{ grant_type: 'client_credentials', scope: 'a b c' }]);
  expect(issuer.requests[0].headers.authorization).toBe(basic('app', client.client_secret));
});

test.each([
  ['only a token', ({ access_token }) => ({ access_token })],
  ['a lifetime in quotes', (reply) => ({ ...reply, token_type: 'bearer', expires_in: '3600' })],
  ['a form', (reply) => new URLSearchParams(reply).toString()],
])('a reply that is %s will do', async (_, shape) => {
  const { issuer, sent } = await connected({ answer: (reply) => [200, shape(reply)] });
  skipSeconds(3000);
  expect(await sent()).toBe(issuer.issued[0].access_token);
  skipSeconds(700);
  expect(await sent()).toBe(issuer.issued[1].access_token);
});

test('an issuer that wants the client in the form is asked that way from then on', async () => {
  const answer = (reply, form) => (form.client_secret ? [200, reply] : [401, { error: 'invalid_client' }]);
  const { issuer, sent } = await connected({ answer });
  skipSeconds(3700);
  expect(await sent()).toBe(issuer.issued[2].access_token);
});

test('a token is renewed ahead of expiry, and no request waits for that', async () => {
  const { issuer, sent } = await connected();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  issuer.answer = (reply) => held.then(() => [200, reply]);
  skipSeconds(3400);
  expect([await sent(), await sent()]).toEqual(Array(2).fill(issuer.issued[0].access_token));
  release();
  await expect.poll(() => sent()).not.toBe(issuer.issued[0].access_token);
  expect(issuer.forms).toHaveLength(2);
});

test.each([
  ['no access token', { access_token: undefined }],
  ['an access token that cannot go in a header', { access_token: 'line one\r\nX-Evil: 1' }],
])('a rotated refresh token is kept from a reply with %s, at connect and later', async (_, fault) => {
  const { issuer, call, sent } = await connected({ answer: (reply) => [200, { ...reply, ...fault }] });
  expect((await call()).refusal).toBe('credential_unavailable');
  issuer.answer = (reply) => [200, reply];
  skipSeconds(3);
  expect(await sent()).toBe(issuer.issued[2].access_token);
  expect(issuer.forms.slice(1).map((form) => form.refresh_token)).toEqual(
    issuer.issued.slice(0, 2).map((reply) => reply.refresh_token),
  );
});

test.each([
  ['hangs up', undefined, 'credential_unavailable', true, 'socket hang up'],
  ['fails', [500, '<html>'], 'credential_unavailable', true, 'answered 500'],
  ['refuses the grant', [400, { error: 'invalid_grant' }], 'credential_rejected', false, 'invalid_grant'],
])(
  'an issuer that %s is asked once, the operator sees why, and nothing is erased',
  async (_, answer, error, retriable, cause) => {
    const { issuer, call, sent, problem } = await connected();
    issuer.answer = () => answer;
    skipSeconds(3700);
    const { text } = await call();
    expect(JSON.parse(text)).toMatchObject({ error, retriable });
    expect(text).not.toContain(cause);
    expect(await problem()).toContain(cause);
    expect(issuer.forms).toHaveLength(2);
    issuer.answer = (reply) => [200, reply];
    skipSeconds(3);
    expect(await sent()).toBe(issuer.issued[2].access_token);
    expect(issuer.forms[2].refresh_token).toBe(issuer.issued[0].refresh_token);
  },
);

test('an unreachable issuer gives the agent a retriable error and the operator the cause', async () => {
  const { issuer, call, problem } = await connected();
  issuer.server.close();
  skipSeconds(3700);
  expect(JSON.parse((await call()).text)).toMatchObject({ error: 'credential_unavailable', retriable: true });
  expect(await problem()).toMatch(/ECONNREFUSED|refused/);
});

test('the token URL is under the address guard, and is HTTPS unless loopback', async () => {
  const { issuer, admin, api, value, source } = await connected();
  const input = { name: 'other', hosts: [api.host], upstreamCa: mockAuthority.ca, value };
  expect((await admin('secret.connect', { ...input, source })).trial.detail).toContain('other --allow-private');
  expect(issuer.forms).toHaveLength(1);
  const cleartext = { kind: 'oauth2', tokenUrl: 'http://issuer.test/token' };
  await expect(admin('secret.connect', { ...input, name: 'third', source: cleartext })).rejects.toThrow('https://');
});

test('after kill -9 the token is used without a new mint, and the rotated refresh token is there', async () => {
  const { issuer, sent, child, exited, env, admin, agent, value } = await connected({
    start: serve,
    answer: (reply) => [200, { ...reply, expires_in: 0 }],
  });
  issuer.answer = (reply) => [200, reply];
  await expect.poll(() => sent()).not.toBe(issuer.issued[0].access_token);
  child.kill('SIGKILL');
  await exited;
  await serve({ env });
  expect(await sent(await agent())).toBe(issuer.issued[1].access_token);
  expect(issuer.forms).toHaveLength(2);
  await admin('secret.rotate', { name: 'acme', value });
  expect(issuer.forms[2].refresh_token).toBe(issuer.issued[1].refresh_token);
});

test('tokens old and new are scrubbed, masked, and in no file', async () => {
  const { issuer, api, client, call, problem, home, logs, admin } = await connected();
  skipSeconds(3700);
  await call();
  const tokens = issuer.issued.flatMap(({ access_token, refresh_token }) => [access_token, refresh_token]);
  const secrets = [client.client_secret, client.refresh_token, ...tokens];
  api.say = secrets.join(' ');
  expect((await call()).text).toBe(api.say.replace(/\S/g, '*'));
  issuer.answer = () => [400, { error: 'invalid_grant', error_description: api.say }];
  skipSeconds(3700);
  await call();
  expect(await problem()).toContain('****');
  const shown = JSON.stringify([await admin('secret.list'), await admin('audit.list'), logs]);
  expect(secrets.flatMap((secret) => holding(secret, { ...filesIn(home), shown }))).toEqual([]);
});

test('another token URL needs the value again, and gets nothing that was kept', async () => {
  const { admin, value, client, sent } = await connected();
  const other = await mockIssuer();
  const change = { name: 'acme', source: { kind: 'oauth2', tokenUrl: other.tokenUrl } };
  await expect(admin('secret.update', change)).rejects.toMatchObject({ code: 'value_required' });
  await admin('secret.update', { ...change, value });
  expect(await sent()).toBe(other.issued[0].access_token);
  expect(other.forms[0].refresh_token).toBe(client.refresh_token);
});

test('other scopes get a new token, by the latest refresh token', async () => {
  const { admin, issuer, value, source, sent } = await connected();
  await admin('secret.update', { name: 'acme', source: { ...source, scopes: ['read'] }, value });
  expect(await sent()).toBe(issuer.issued[1].access_token);
  expect(issuer.forms[1]).toMatchObject({ scope: 'read', refresh_token: issuer.issued[0].refresh_token });
});

test('a 401 brings the renewal forward, but an agent cannot set the pace', async () => {
  const { issuer, api, call } = await connected();
  const provoke = async () => {
    for (let count = 0; count < 10; count++) await call();
  };
  api.status = 401;
  await provoke();
  expect(issuer.forms).toHaveLength(1);
  skipSeconds(31);
  await provoke();
  await expect.poll(() => issuer.forms.length).toBe(2);
  await provoke();
  expect(issuer.forms).toHaveLength(2);
});

const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };

test.each([
  ['a form', FORM, 'grant_type=refresh_token&client_id=app&client_secret=placeholder&refresh_token=placeholder'],
  ['Basic', { ...FORM, Authorization: basic('app', 'placeholder') }, 'grant_type=client_credentials'],
  ['JSON', { 'Content-Type': 'application/json' }, '{"client_id": "app", "client_secret": "placeholder-acme"}'],
])(
  "an SDK's own exchange by %s gets a placeholder that works, and the issuer is not asked",
  async (_, headers, body) => {
    const { issuer, api, bot } = await connected();
    const reply = JSON.parse((await bot.request(issuer.tokenUrl, { method: 'POST', headers, body })).text);
    expect(reply).toEqual({ access_token: 'placeholder-acme', token_type: 'Bearer', expires_in: 3600 });
    await bot.request(api.url, { headers: { Authorization: `Bearer ${reply.access_token}` } });
    expect(api.requests[0].headers.authorization).toBe(`Bearer ${issuer.issued[0].access_token}`);
    expect(issuer.forms).toHaveLength(1);
  },
);

test('on a host shared with the API, a token request with no credential or a bearer placeholder is answered here too', async () => {
  const { issuer, bot } = await connected({ hosts: ({ host }) => [host] });
  const post = (headers, body) =>
    bot.request(issuer.tokenUrl, { method: 'POST', headers: { ...FORM, ...headers }, body });
  expect((await post({}, 'grant_type=client_credentials')).text).toContain('placeholder-acme');
  expect((await post(withPlaceholder.headers, 'grant_type=x')).text).toContain('placeholder-acme');
  expect(issuer.forms).toHaveLength(1);
});

test.each([
  ['POST', '/token/'],
  ['POST', '/TOKEN'],
  ['POST', '/%74oken'],
  ['POST', '//token;a'],
  ['GET', '/token?grant_type=x'],
])('on a shared host, %s %s does not take the real token to the issuer', async (method, target) => {
  const { issuer, bot } = await connected({ hosts: ({ host }) => [host] });
  const reply = await bot.request(issuer.url + target, { method, ...withPlaceholder });
  expect(reply.text).toContain('placeholder-acme');
  expect(issuer.forms).toHaveLength(1);
});

test('a compromised client cannot come back by other spacing, by a widening, or by an earlier version', async () => {
  const { admin, client } = await connected();
  const rotate = (next, more) => admin('secret.rotate', { name: 'acme', value: JSON.stringify(next), ...more });
  await rotate({ ...client, refresh_token: newKey() });
  const { versions } = await rotate({ ...client, refresh_token: newKey() }, { compromised: true });
  expect(versions.map(({ barred }) => barred)).toEqual(['compromised', 'compromised', undefined]);
  const value = JSON.stringify(client, null, 2);
  for (const [name, more] of [['secret.rotate'], ['secret.update', { hosts: ['other.test'] }]])
    await expect(admin(name, { name: 'acme', value, ...more })).rejects.toMatchObject({ code: 'value_compromised' });
});

test("rotate tries the minted token at the secret's check URL", async () => {
  const { admin, api, client, issuer } = await connected();
  await admin('secret.update', { name: 'acme', checkUrl: `${api.url}/me` });
  api.status = 401;
  const value = JSON.stringify({ ...client, client_secret: newKey() });
  await expect(admin('secret.rotate', { name: 'acme', value })).rejects.toMatchObject({ code: 'key_rejected' });
  expect(api.requests.at(-1).headers.authorization).toBe(`Bearer ${issuer.issued[1].access_token}`);
});

test.each([
  ['a client and no scope', { installed: { client_id: 'app', client_secret: newKey() } }, 'auth/gmail.readonly'],
  ["a service account's key", { type: 'service_account', client_id: '1' }, '--kind google-service-account'],
  ['a plain token', newKey(), '--kind static'],
])('connect gmail with %s says what to add', async (_, given, fix) => {
  const input = typeof given === 'string' ? given : JSON.stringify(given);
  const result = await cli(['connect', 'gmail'], { env: { STANDIN_HOME: tempFolder() }, input });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(fix) });
});

test("on a shared host, another client's exchange reaches the issuer without the real token", async () => {
  const { issuer, bot } = await connected({ hosts: ({ host }) => [host] });
  await bot.request(issuer.tokenUrl, { method: 'POST', headers: FORM, body: 'code=1' });
  expect(issuer.forms[1]).toEqual({ code: '1' });
  expect(issuer.requests[1].headers.authorization).toBeUndefined();
});
