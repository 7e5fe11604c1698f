import { once } from 'node:events';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { readReply, withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { bearer, keyIn, streamer } from '../support/scene.ts';
import { gateway } from './gateway.ts';

const anthropic = (prefix) => ({
  name: 'Anthropic',
  type: 'anthropic',
  value: newKey(prefix),
  injectionConfig: undefined,
});

test('an agent is made once, renamed and deleted', async () => {
  const { ask } = await gateway();
  const input = { name: 'Family chat', identifier: 'ag-1' };
  expect(await ask('POST /agents', input)).toMatchObject({ status: 201, json: { ...input, id: 'ag-1' } });
  expect((await ask('POST /agents', input)).status).toBe(409);
  expect((await ask('POST /agents', { ...input, identifier: 'Not valid' })).status).toBe(400);
  await ask('PATCH /agents/ag-1', { name: 'Work' });
  expect((await ask('GET /agents')).json).toMatchObject([{ name: 'Work', secretMode: 'all', isDefault: false }]);
  expect((await ask('DELETE /agents/ag-1')).status).toBe(204);
  expect(await ask('GET /container-config?agent=ag-1')).toMatchObject({
    status: 404,
    json: { code: 'AGENT_NOT_FOUND', agentIdentifier: 'ag-1' },
  });
});

test('every secret includes those connected later, and those alone end with the mode', async () => {
  const { respond } = streamer();
  const [early, late] = [await mockApi(respond), await mockApi(respond)];
  const { ask, spawn, store, connect } = await gateway();
  const { id } = await store(early);
  const main = await spawn();
  const { key } = await connect(late, { agents: [] });
  await ask('PUT /agents/main/secrets', { secretIds: [id] });
  expect((await ask('GET /agents/main/secrets')).json).toEqual([id]);
  const [kept, lost] = [await main.open(`${early.url}/stream`), await main.open(`${late.url}/stream`)];
  expect(keyIn(late.requests[0])).toBe(key);

  await ask('PATCH /agents/main/secret-mode', { mode: 'selective' });
  await expect(readReply(lost)).rejects.toThrow();
  expect(kept.destroyed).toBe(false);
  await connect(late, { name: 'later', agents: [] });
  expect((await main.request(late.url, withPlaceholder)).refusal).toBe('credential_not_found');
  expect((await main.request(early.url)).status).toBe(200);
});

test('a revoke holds for an agent with every secret, and a grant by the operator outlasts the mode', async () => {
  const api = await mockApi();
  const { admin, ask, spawn, store } = await gateway();
  const [{ id }, { id: other }] = [await store(api), await store(await mockApi())];
  const main = await spawn();
  await admin('agent.revoke', { agent: 'main', secret: id });
  await admin('agent.grant', { agent: 'main', secret: other });
  await spawn();
  await ask('PATCH /agents/main/secret-mode', { mode: 'all' });
  expect((await main.request(api.url, withPlaceholder)).refusal).toBe('credential_not_found');
  await ask('PUT /agents/main/secrets', { secretIds: [] });
  await admin('agent.grant', { agent: 'main', secret: other });
  await ask('PATCH /agents/main/secret-mode', { mode: 'selective' });
  expect((await ask('GET /agents/main/secrets')).json).toEqual([other]);
});

test('a foreign credential is replaced for that agent alone, until that is withdrawn', async () => {
  const api = await mockApi(streamer().respond);
  const { admin, spawn, connect } = await gateway();
  const { key, bot } = await connect(api);
  const main = await spawn();
  const stream = await main.open(`${api.url}/stream`, bearer(newKey()));
  expect(api.requests.map(keyIn)).toEqual([key]);
  expect((await bot.request(api.url, bearer(newKey()))).refusal).toBe('foreign_credential');

  await admin('onecli.agent.set', { agent: 'main', foreign: 'refuse' });
  await expect(readReply(stream)).rejects.toThrow();
  expect((await main.request(api.url, bearer(newKey()))).refusal).toBe('foreign_credential');
});

test("the operator's own agents are out of sight, and one that is announced keeps what it had", async () => {
  const [api, other] = [await mockApi(), await mockApi()];
  const { admin, ask, connect, store } = await gateway();
  await connect(api);
  await store(other);
  expect((await ask('GET /agents')).json).toEqual([]);
  for (const line of ['GET /container-config?agent=bot', 'DELETE /agents/bot', 'POST /agents/bot/regenerate-token'])
    expect((await ask(line)).status).toBe(404);
  expect((await ask('POST /agents', { name: 'Bot', identifier: 'bot' })).status).toBe(409);
  expect((await ask('GET /container-config?agent=bot')).status).toBe(200);
  expect(await admin('agent.show', { agent: 'bot' })).toMatchObject({ policy: 'connected-only', secrets: ['acme'] });
});

test('a selective agent starts with the Anthropic secret, and a child with what its parent has', async () => {
  const api = await mockApi();
  const { admin, ask, spawn, store } = await gateway({ secrets: 'selective' });
  const { id } = await store(api);
  await store(api, anthropic('sk-ant-api03-'));
  await spawn();
  expect((await ask('GET /agents/main/secrets')).json).toEqual(['anthropic']);
  expect((await ask('PUT /agents/main/secrets', { secretIds: [id, 'missing'] })).status).toBe(404);
  await ask(`PUT /agents/main/grants/secrets/${id}`);
  await ask('DELETE /agents/main/grants/secrets/anthropic');
  await admin('agent.policy', { agent: 'main', policy: 'connected-only' });
  await spawn('child', { parentIdentifier: 'main' });
  expect((await ask('GET /agents/child/grants')).json).toMatchObject({ mode: 'grants', secrets: [{ secretId: id }] });
  expect((await admin('agent.show', { agent: 'child' })).policy).toBe('connected-only');
});

test("a child has its parent's own limits, and a disabled parent's child is disabled", async () => {
  const api = await mockApi();
  const { admin, spawn, store } = await gateway();
  await store(api);
  const main = await spawn();
  await admin('agent.allow', { agent: 'main', rule: { host: api.host, action: 'allow', limit: '1/day' } });
  const child = await spawn('child', { parentIdentifier: 'main' });
  expect(child.token).not.toBe(main.token);
  expect([await child.request(api.url), await child.request(api.url)]).toMatchObject([
    { status: 200 },
    { refusal: 'rate_limited' },
  ]);
  await admin('agent.disable', { agent: 'main' });
  await spawn('late', { parentIdentifier: 'main' });
  expect((await admin('agent.show', { agent: 'late' })).disabled).toBe(true);
});

test('a local name goes past the proxy only while no secret or rule is about it', async () => {
  const { ask, spawn, store } = await gateway({ secrets: 'selective' });
  expect((await spawn()).env.NO_PROXY).toBe('localhost,127.0.0.1,::1,host.docker.internal');
  await store(await mockApi());
  await ask('POST /rules', { name: 'Not the host', hostPattern: 'host.docker.internal', action: 'block' });
  expect((await spawn()).env.NO_PROXY).toBe('127.0.0.1,::1');
});

test('an Anthropic API key goes in x-api-key alone, wherever the placeholders were', async () => {
  const api = await mockApi();
  const { spawn, store } = await gateway();
  const { key } = await store(api, anthropic('sk-ant-api03-'));
  const main = await spawn();
  const sent = [
    {},
    bearer('placeholder').headers,
    { ...bearer('gateway-managed').headers, 'x-api-key': 'placeholder' },
  ];
  for (const headers of sent) await main.request(api.url, { headers });
  expect(api.requests.map(({ headers }) => [headers['x-api-key'], headers.authorization])).toEqual(
    sent.map(() => [key, undefined]),
  );
});

test('a new token ends the old one, and is handed only to containers', async () => {
  const api = await mockApi();
  const { ask, spawn, store } = await gateway();
  await store(api);
  const old = await spawn();
  expect((await ask('POST /agents/main/regenerate-token')).json).toEqual({ accessToken: '****' });
  await expect(old.request(api.url)).rejects.toThrow('407');
  expect((await (await spawn()).request(api.url)).status).toBe(200);
});

test.each([
  ['sk-ant-api03-', 'ANTHROPIC_API_KEY', 'x-api-key', ''],
  ['sk-ant-oat01-', 'CLAUDE_CODE_OAUTH_TOKEN', 'authorization', 'Bearer '],
])('with a value that starts %s, a container gets %s and no other', async (prefix, variable, header, scheme) => {
  const api = await mockApi();
  const { spawn, store } = await gateway();
  const { key } = await store(api, anthropic(prefix));
  const main = await spawn();
  expect(Object.entries(main.env).filter(([name]) => /ANTHROPIC|CLAUDE/.test(name))).toEqual([
    [variable, 'placeholder'],
  ]);
  await main.request(api.url, { headers: { [header]: `${scheme}placeholder` } });
  expect(api.requests[0].headers[header]).toBe(scheme + key);
});

test('a refusal links to the page that mends it, for any agent', async () => {
  const api = await mockApi();
  const { admin, adminUrl, agent, spawn, store } = await gateway();
  await store(api);
  await admin('agent.add', { agent: 'bot' });
  const [main, bot] = [await spawn(), await agent()];
  const refusal = async (who, url, init) => JSON.parse((await who.request(url, init)).text);

  const link = `${adminUrl}/#/connect?host=api.github.com&agent=main&service=github`;
  expect(await refusal(main, 'https://api.github.com/user', withPlaceholder)).toMatchObject({
    error: 'credential_not_found',
    hostname: 'api.github.com',
    connect_url: link,
    secret_url: link,
  });
  expect(await refusal(bot, 'https://other.test:8443/')).toMatchObject({
    error: 'blocked_by_default_policy',
    host: 'other.test',
    dashboard_url: `${adminUrl}/#/agents/bot`,
    connect_url: `${adminUrl}/#/connect?host=other.test%3A8443&agent=bot`,
  });
  const page = `${adminUrl}/#/agents/bot`;
  expect(await refusal(bot, api.url, withPlaceholder)).toMatchObject({
    connect_url: page,
    secret_url: page,
    manage_url: page,
  });
});

test('behind TLS, links and approvals use the address that the operator named', async () => {
  const { admin, adminUrl, settings, spawn } = await gateway();
  const url = 'https://standin.acme.test';
  await admin('dashboard.set-url', { url });
  const { text } = await (await spawn()).request('https://other.test/', withPlaceholder);
  expect(JSON.parse(text).connect_url).toBe(`${url}/#/connect?host=other.test&agent=main`);

  const gatewayUrl = async (Host) => {
    const headers = { Host, Authorization: `Bearer ${settings.ONECLI_API_KEY}` };
    const [response] = await once(get(`${adminUrl}/v1/gateway-url`, { headers }), 'response');
    return JSON.parse((await readReply(response)).text).url;
  };
  expect([await gatewayUrl('standin.acme.test'), await gatewayUrl('other.test')]).toEqual([url, adminUrl]);
});
