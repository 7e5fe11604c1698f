import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LocalRateCounter } from '../../src/policy/rate-counter.ts';
import { parseRate } from '../../src/policy/rate-limit.ts';
import { post } from '../support/agent.ts';
import { holdingScene } from '../support/approvals.ts';
import { mockApi } from '../support/mock-api.ts';
import { applyPolicy, bearer, scene } from '../support/scene.ts';

async function statuses(bot, url, count, init) {
  const all = [];
  while (all.length < count) all.push((await bot.request(url, init)).status);
  return all;
}

test('a limit allows a burst of N for each agent, then says when the next may come', async () => {
  const { api, bot, admin, agent, requests } = await scene(undefined, { secret: { agents: ['bot', 'other'] } });
  await applyPolicy(admin, [{ name: 'search', host: api.host, action: 'allow', limit: '3/Hour' }]);
  await admin('agent.policy', { agent: 'other', policy: 'custom' });
  expect((await bot.request(api.url, bearer('its-own-key'))).refusal).toBe('foreign_credential');
  expect(await statuses(bot, api.url, 3)).toEqual([200, 200, 200]);
  const { status, headers, text } = await bot.request(api.url);
  expect([status, JSON.parse(text)]).toMatchObject([429, { error: 'rate_limited', limit: 3, window: 'hour' }]);
  expect(Number(headers['retry-after'])).toBeGreaterThan(1100);
  expect(Number(headers['retry-after'])).toBeLessThanOrEqual(1200);
  expect((await requests())[0]).toMatchObject({ code: 'rate_limited', rule: 'search', secrets: [] });
  expect(api.requests).toHaveLength(3);
  expect(await statuses(await agent('other'), api.url, 1)).toEqual([200]);
});

test('a client that waits for Retry-After gets through', async () => {
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, action: 'allow', limit: '1/second' }]);
  let reply;
  do reply = await bot.request(api.url);
  while (reply.status === 200);
  await sleep(Number(reply.headers['retry-after']) * 1000);
  expect((await bot.request(api.url)).status).toBe(200);
});

test('no admin change refills it: not a new key, a new token, or the same rule under another name', async () => {
  const { api, bot, admin, agent, connect } = await scene();
  const rule = { host: api.host, action: 'allow', limit: '1/day' };
  await applyPolicy(admin, [rule]);
  await bot.request(api.url);
  await connect(api, { name: 'second' });
  await applyPolicy(admin, [
    { host: 'other.test', action: 'deny' },
    { ...rule, name: 'renamed' },
  ]);
  await admin('agent.rotate-token', { agent: 'bot' });
  expect(await statuses(await agent(), api.url, 1)).toEqual([429]);
});

test('a request counts once, though it is judged for its body, while held, and on release', async () => {
  const secret = { slots: [{ type: 'body', field: 'token' }] };
  const { api, bot, admin, hold } = await holdingScene({ secret }, { limit: '2/day' });
  const init = post('{"token":"placeholder"}', { Authorization: '' });
  for (const round of [1, 2]) {
    const { reply, id } = await hold('/merge', init);
    await admin('agent.add', { agent: `unrelated-${round}` });
    await admin('approval.approve', { id });
    expect((await reply).status).toBe(200);
  }
  expect(await statuses(bot, `${api.url}/merge`, 1, init)).toEqual([429]);
});

test('no spelling, override or tunnel rule gets past a limit, and a doubtful spelling gains no permission', async () => {
  const { api, bot, admin } = await scene();
  const limited = { methods: ['PUT'], path: '/search', action: 'allow', limit: '1/day', private: true };
  const stranger = await mockApi();
  await applyPolicy(admin, [
    { ...limited, host: 'localhost' },
    { ...limited, host: stranger.host },
    { host: api.host, action: 'tunnel', private: true },
  ]);
  const put = { method: 'PUT' };
  expect((await bot.request(`${stranger.url}/SEARCH`, put)).refusal).toBe('blocked_by_default_policy');
  expect(await statuses(bot, `${api.url}/search`, 1, put)).toEqual([200]);
  for (const path of ['/SEARCH', '/search/', '//search', '/x/../search', '/%73earch', '/search;v=1'])
    expect([path, ...(await statuses(bot, api.url + path, 1, put))]).toEqual([path, 429]);
  expect(await statuses(bot, `${api.url}/search`, 1, { headers: { 'X-HTTP-Method': 'PUT' } })).toEqual([429]);
});

test('on a tunnel rule, a limit counts connections', async () => {
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, action: 'tunnel', private: true, limit: '1/day' }]);
  await bot.connect(api.host);
  await expect(bot.connect(api.host)).rejects.toThrow('rate_limited');
});

test('a request that one limit refuses costs nothing under another, and a bucket refills evenly', () => {
  let now = 0;
  const counter = new LocalRateCounter(() => now);
  const [wide, narrow] = ['2/minute', '1/minute'].map((key) => ({ key, rule: key, limit: parseRate(key), count: 1 }));
  expect(counter.take([wide, narrow])).toBeUndefined();
  expect(counter.take([wide, narrow])).toEqual({ charge: narrow, seconds: 60 });
  expect(counter.take([wide])).toBeUndefined();
  now = 15_000;
  expect(counter.take([wide]).seconds).toBeCloseTo(15);
});
