import { expect, test } from 'vitest';
import { readReply } from '../support/agent.ts';
import { mockApi } from '../support/mock-api.ts';
import { applyPolicy, streamer } from '../support/scene.ts';
import { gateway } from './gateway.ts';

async function ruled(terms) {
  const api = await mockApi(streamer().respond);
  const all = await gateway(terms);
  await all.store(api);
  const rule = (action, more = {}) =>
    all.ask('POST /rules', { name: action, hostPattern: 'localhost', action, enabled: true, ...more });
  return { ...all, api, rule, main: await all.spawn() };
}

const NOT_FOUND = { status: 404, json: { error: 'approval_not_found' } };
const ONE_A_DAY = { rateLimit: 1, rateLimitWindow: 'day' };

test('a block holds over earlier rules, for later agents and under any policy, until it is disabled', async () => {
  const { api, admin, ask, rule, main, spawn } = await ruled();
  await rule('allow');
  await rule('rate_limit', { rateLimit: 100, rateLimitWindow: 'minute' });
  const stream = await main.open(`${api.url}/stream`);
  const { status, json } = await rule('block', { pathPattern: '/stream/*', method: 'get' });
  expect(status).toBe(201);
  await expect(readReply(stream)).rejects.toThrow();
  await admin('policy.apply', {
    policy: { name: 'all', rules: [{ host: api.host, action: 'allow' }] },
    agents: ['main'],
  });
  for (const agent of [main, await spawn('later')]) {
    const { text, headers } = await agent.request(`${api.url}/STREAM/a`);
    expect(headers['x-should-retry']).toBe('false');
    expect(JSON.parse(text)).toMatchObject({
      dashboard_url: expect.stringContaining('/#/agents/'),
      error: 'blocked_by_policy',
      rule_name: 'block',
      fix: expect.stringContaining('onecli rules'),
    });
  }
  expect((await ask(`PATCH /rules/${json.id}`, { enabled: false })).json).toMatchObject({
    success: true,
    method: 'GET',
  });
  expect((await main.open(`${api.url}/stream`)).statusCode).toBe(200);
});

test("a rule for one agent binds no other, and a rule for all binds none of the operator's own", async () => {
  const { api, ask, rule, main, spawn, connect } = await ruled();
  const [other, { bot }] = [await spawn('other'), await connect(api)];
  const { json } = await rule('block', { agentId: 'main' });
  await rule('block', { pathPattern: '/all' });
  const status = async (agent, path) => (await agent.request(api.url + path)).status;
  expect([
    await status(main, '/'),
    await status(other, '/'),
    await status(other, '/all'),
    await status(bot, '/all'),
  ]).toEqual([403, 200, 403, 200]);
  await ask(`DELETE /rules/${json.id}`);
  expect(await status(main, '/')).toBe(200);
});

test("a child is bound by its parent's rules", async () => {
  const { api, rule, spawn } = await ruled();
  await rule('block', { agentId: 'main' });
  const child = await spawn('child', { parentIdentifier: 'main' });
  expect((await child.request(api.url)).refusal).toBe('blocked_by_policy');
});

test('a limit or an approval allows nothing that the policy denies or does not allow', async () => {
  const { api, admin, rule, main } = await ruled({ policy: 'connected-only' });
  await admin('policy.apply', {
    policy: { name: 'own', rules: [{ host: api.host, path: '/no', action: 'deny' }] },
    agents: ['main'],
  });
  await rule('rate_limit', { hostPattern: '*', ...ONE_A_DAY });
  await rule('manual_approval', { hostPattern: '*' });
  expect((await main.request(`${api.url}/no`)).refusal).toBe('blocked_by_policy');
  expect((await main.request('https://other.test/')).refusal).toBe('blocked_by_default_policy');
  expect((await rule('allow', { hostPattern: 'other.test' })).json.error).toContain('standin agent allow');
});

test('an approval and a limit on one request both hold, and a repeated limit counts once', async () => {
  const { api, ask, rule, main } = await ruled();
  await rule('manual_approval');
  await rule('rate_limit', ONE_A_DAY);
  await rule('rate_limit', ONE_A_DAY);
  const reply = main.request(api.url, { method: 'POST', body: 'hello' });
  const { requests, timeoutSeconds } = (await ask('GET /approvals/pending')).json;
  expect([timeoutSeconds, requests]).toMatchObject([
    180,
    [{ agent: { name: 'Group main', externalId: 'main' }, bodyPreview: 'hello' }],
  ]);
  expect(requests[0].summary.details).toContainEqual({ label: 'Body', value: 'hello' });
  const decide = (decision) => ask(`POST /approvals/${requests[0].id}/decision`, { decision });
  for (const bad of ['maybe', undefined]) expect((await decide(bad)).status).toBe(422);
  expect((await decide('approve')).json).toEqual({ success: true });
  expect(await decide('deny')).toMatchObject(NOT_FOUND);
  expect((await reply).status).toBe(200);
  expect((await main.request(api.url)).refusal).toBe('rate_limited');
});

test("the operator's own agents' approvals are neither shown nor decided, and a withdrawn key is shown none", async () => {
  const { api, admin, ask, rule, main, connect } = await ruled();
  const { bot } = await connect(api);
  await applyPolicy(admin, [{ host: api.host, action: 'approve' }]);
  await rule('manual_approval');
  bot.request(api.url).catch(() => {});
  const [own] = (await admin('approval.list', { waitSeconds: 10 })).approvals;
  expect(await ask(`POST /approvals/${own.id}/decision`, { decision: 'approve' })).toMatchObject(NOT_FOUND);
  const poll = ask('GET /approvals/pending');
  main.request(api.url).catch(() => {});
  const { requests } = (await poll).json;
  expect(requests).toMatchObject([{ agent: { id: 'main' } }]);

  const next = ask(`GET /approvals/pending?exclude=${requests[0].id}`);
  await ask('GET /user');
  await admin('onecli.disable');
  main.request(api.url).catch(() => {});
  expect((await next).status).toBe(401);
});

test('a rule that would mean something else here is refused', async () => {
  const { ask, rule } = await ruled();
  for (const [action, more, reason] of [
    ['block', { hostPattern: 'api.*.test' }, 'host pattern'],
    ['block', { pathPattern: '*/admin' }, 'starts with /'],
    ['block', { conditions: [{ target: 'body' }] }, 'conditions'],
    ['block', { method: 'DELTE' }, 'method'],
    ['block', { agentId: 'nobody' }, 'nobody'],
    ['rate_limit', {}, 'no limit'],
  ])
    expect((await rule(action, more)).json.error).toContain(reason);
  expect((await ask('GET /rules')).json).toEqual([]);
});
