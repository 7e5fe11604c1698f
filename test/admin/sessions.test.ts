import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OPERATION_NAMES } from '../../src/admin/perform.ts';
import { READS } from '../../src/admin/rights.ts';
import { readReply } from '../support/agent.ts';
import { standin as command } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { tempFolder } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';

function clientOf({ adminUrl, admin }) {
  const send = async (path, { token, body = {}, headers, method = 'POST' } = {}) => {
    const all = { ...headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const request = http.request(adminUrl, { path, method, headers: all });
    const reply = await readReply(
      (await once(request.end(method === 'POST' ? JSON.stringify(body) : ''), 'response'))[0],
    );
    return { ...reply, json: JSON.parse(reply.headers['content-type'] === 'application/json' ? reply.text : '{}') };
  };
  const signIn = (token, headers) => send('/dashboard/sign-in', { body: { token }, headers });
  const newSession = async (token) => (await signIn(token ?? (await admin('dashboard.link')).code)).json.token;
  const statusFor = async (token, headers) => (await send('/admin/agent.list', { token, headers })).status;
  return { send, signIn, newSession, statusFor };
}

test('a link signs in once, is no token itself, and a second link leaves the first alone', async () => {
  const standin = await startStandin();
  const { signIn, statusFor } = clientOf(standin);
  const { url } = JSON.parse((await command(['dashboard', '--json'], standin)).stdout).data;
  const code = url.replace(`${standin.adminUrl}/#/sign-in?code=`, '');
  await standin.admin('dashboard.link');
  expect(await statusFor(code)).toBe(401);
  const replies = await Promise.all([signIn(code), signIn(code), signIn(code)]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
  const { json, headers } = replies.find(({ status }) => status === 200);
  expect(headers['set-cookie']).toBeUndefined();
  expect(await statusFor(json.token)).toBe(200);
  expect((await signIn(json.token)).status).toBe(401);

  const traces = [
    standin.logs,
    await standin.admin('audit.list'),
    readFileSync(join(standin.home, 'vault.db'), 'latin1'),
  ];
  for (const secret of [code, json.token]) expect(JSON.stringify(traces)).not.toContain(secret);
});

test('with no server, the command says so', async () => {
  const { code, stderr } = await command(['dashboard'], { env: { STANDIN_HOME: tempFolder() } });
  expect([code, stderr]).toEqual([1, expect.stringContaining('standin serve')]);
});

test('a link lasts five minutes, and a session twelve hours', async () => {
  const standin = await startStandin();
  const { signIn, newSession, statusFor } = clientOf(standin);
  const [session, { code }] = [await newSession(), await standin.admin('dashboard.link')];
  skipSeconds(301);
  expect([(await signIn(code)).status, await statusFor(session)]).toEqual([401, 200]);
  skipSeconds(12 * 3600);
  expect(await statusFor(session)).toBe(401);
});

test('a session ends by signing out, with its token, or when all are ended', async () => {
  const standin = await startStandin();
  const { send, newSession, statusFor } = clientOf(standin);
  const { token } = await standin.admin('admin.token', { name: 'ops' });
  const sessions = [await newSession(), await newSession(token), await newSession()];
  const statuses = () => Promise.all(sessions.map((session) => statusFor(session)));
  await send('/dashboard/sign-out', { token: sessions[0] });
  expect(await statuses()).toEqual([401, 200, 200]);
  await standin.admin('admin.revoke', { name: 'ops' });
  await standin.admin('admin.token', { name: 'ops' });
  expect(await statuses()).toEqual([401, 401, 200]);
  await command(['dashboard', '--sign-out'], standin);
  expect(await statuses()).toEqual([401, 401, 401]);
});

test("another server on the same vault takes an admin token's session, and not one of the first server's local token", async () => {
  const first = await startStandin();
  const { newSession } = clientOf(first);
  const sessions = [await newSession((await first.admin('admin.token')).token), await newSession()];
  await first.server.stop();
  const { statusFor } = clientOf(await startStandin({ env: first.env }));
  expect([await statusFor(sessions[0]), await statusFor(sessions[1])]).toEqual([200, 401]);
});

test('a session is named in the audit trail, is not local, and gets no token', async () => {
  const standin = await scene();
  const { send, signIn } = clientOf(standin);
  const { token, actor } = (await signIn((await standin.admin('dashboard.link')).code)).json;
  await send('/admin/agent.add', { token, body: { agent: 'new' } });
  expect((await standin.admin('audit.list', { limit: 1 })).records).toMatchObject([{ actor, action: 'agent.add' }]);

  const body = { name: 'f', hosts: ['a.test'], source: { kind: 'file', path: join(standin.home, 'key') } };
  expect((await send('/admin/secret.connect', { token, body })).json.error.code).toBe('local_only');
  for (const name of ['admin.token', 'agent.access', 'agent.launch', 'dashboard.link', 'local.begin'])
    expect((await send(`/admin/${name}`, { token })).json.error.code, name).toBe('not_in_dashboard');
});

test('a read-only token, and its session, can run only what changes nothing and shows no token', async () => {
  const standin = await scene();
  const { send, newSession } = clientOf(standin);
  const own = (await command(['admin', 'token', 'auditor', '--read-only'], standin)).stdout.trim();
  const tokens = [own, await newSession(own)];
  const changes = () => standin.admin('audit.list', { outcome: 'changed', limit: 1000 });
  const before = await changes();
  for (const token of tokens) {
    for (const name of OPERATION_NAMES) {
      const inputs = READS.includes(name) ? [{}, { name: 'acme' }, { agent: 'bot' }] : [{}];
      for (const body of inputs) {
        const { json, text } = await send(`/admin/${name}`, { token, body });
        expect(json.error?.code === 'read_only', name).toBe(!READS.includes(name));
        expect(text).not.toMatch(/standin_[a-z]+_[\da-f]{48}/);
      }
    }
  }
  expect(await changes()).toEqual(before);
  expect((await send('/metrics', { token: own, method: 'GET' })).status).toBe(200);
  expect((await standin.admin('audit.list', { code: 'read_only' })).records[0].actor).toContain('token auditor');
});

test('a name that has a full token does not give it to one who asked for a read-only one', async () => {
  const { admin } = await startStandin();
  await admin('admin.token', { name: 'ops' });
  await expect(admin('admin.token', { name: 'ops', readOnly: true })).rejects.toMatchObject({ code: 'token_exists' });
});

test("the browser's routes refuse a foreign Host or Origin, and an admin token works under any name", async () => {
  const standin = await startStandin();
  await command(['dashboard', '--url', 'https://standin.example/'], standin);
  const { send, signIn, newSession, statusFor } = clientOf(standin);
  const { token } = await standin.admin('admin.token');
  const session = await newSession();
  const cases = [
    [200, { Host: 'localhost:8080', Origin: 'http://localhost:8080' }],
    [200, { Host: '[::1]:10254' }],
    [200, { Host: 'standin.example', Origin: 'https://standin.example' }],
    [200, { Origin: 'https://standin.example' }],
    [403, { Host: 'rebound.test', Origin: 'http://rebound.test' }],
    [403, { Host: 'localhost.rebound.test' }],
    [403, { Origin: 'http://127.0.0.1:1' }],
    [403, { Origin: 'null' }],
  ];
  for (const [status, headers] of cases) {
    const found = [
      await statusFor(session, headers),
      (await signIn(token, headers)).status,
      await statusFor(token, headers),
    ];
    expect(found, JSON.stringify(headers)).toEqual([status, status, 200]);
  }
  expect((await send('/admin/dashboard.set-url', { token, body: { url: null } })).json.error.code).toBe('local_only');
  expect((await command(['dashboard'], standin)).stdout).toMatch(/^https:\/\/standin.example\/#\/sign-in/);
  expect((await send('/', { method: 'GET', headers: { Host: 'rebound.test' } })).status).toBe(403);
});

test('the OpenAPI document has every operation, needs a token, and is what the command prints', async () => {
  const standin = await startStandin();
  const { send } = clientOf(standin);
  expect((await send('/openapi.json', { method: 'GET' })).status).toBe(401);
  const { json } = await send('/openapi.json', { method: 'GET', token: standin.token });
  expect(Object.keys(json.paths)).toEqual(OPERATION_NAMES.map((name) => `/admin/${name}`).sort());
  const inputOf = (name) => json.paths[`/admin/${name}`].post.requestBody.content['application/json'].schema;
  expect(inputOf('agent.grant')).toMatchObject({ required: ['agent', 'secret'], additionalProperties: false });
  expect(inputOf('policy.apply').properties.policy.anyOf[1].required).toEqual(['name']);
  expect(inputOf('secret.connect').properties.value).toEqual({ type: 'string' });
  expect(JSON.parse((await command(['admin', 'openapi'], standin)).stdout)).toEqual(json);
});

test("OneCLI's routes take no session or read-only token, and their key neither signs in nor is shown", async () => {
  const standin = await scene();
  const { send, signIn, newSession } = clientOf(standin);
  const [key] = /standin_[a-z]+_\w+|oc_\w+/.exec((await command(['onecli', 'enable'], standin)).stdout);
  const agentsFor = async (token) => (await send('/v1/agents', { token, method: 'GET' })).status;
  expect([await agentsFor(key), (await signIn(key)).status]).toEqual([200, 401]);
  const auditor = (await standin.admin('admin.token', { name: 'auditor', readOnly: true })).token;
  for (const token of [auditor, await newSession()]) {
    expect(await agentsFor(token)).toBe(401);
    expect((await send('/admin/onecli.enable', { token })).status).toBe(403);
    expect((await send('/admin/onecli.status', { token })).text).not.toContain(key);
  }
});
