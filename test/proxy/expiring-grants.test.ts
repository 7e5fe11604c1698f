import { expect, onTestFinished, test, vi } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { scene, streamer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';

const grantFor = (admin, ms) =>
  admin('agent.grant', { agent: 'bot', secret: 'acme', expiresAt: new Date(Date.now() + ms).toISOString() });

test('when a grant expires its streams end, refusals say so, and granting again restores it', async () => {
  const { api, bot, admin } = await scene(streamer().respond);
  const seen = follow(await bot.open(`${api.url}/stream`, withPlaceholder));
  await grantFor(admin, 1000);
  expect(await seen.ended).toBe('broken');
  expect((await bot.request(api.url, withPlaceholder)).text).toMatch(/credential_not_found.* until 20/);
  expect(await admin('agent.show', { agent: 'bot' })).toMatchObject({ secrets: [], grants: [{ expired: true }] });
  expect((await admin('agent.access', { agent: 'bot' })).hosts).toEqual([]);
  await admin('agent.grant', { agent: 'bot', secret: 'acme' });
  expect((await bot.request(api.url, withPlaceholder)).status).toBe(200);
});

test('the next request sees an expiry that no timer has, as after a laptop wakes', async () => {
  const { api, bot, admin } = await scene();
  await grantFor(admin, 60_000);
  const tunnel = await bot.tunnel(api.host);
  expect((await tunnel.request('/', withPlaceholder)).status).toBe(200);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect((await tunnel.request('/', withPlaceholder)).refusal).toBe('credential_not_found');
});

test('the commands set an expiry, refuse one that is past or no date, and list who may use what', async () => {
  const { api, env, admin, connect } = await scene();
  await connect(api, { name: 'second', agents: ['bot', 'other'], paths: ['/v2/*'] });
  await admin('agent.disable', { agent: 'other' });
  const grant = (time) => standin(['agent', 'grant', 'bot', 'acme', '--expires', time], { env });
  expect((await grant('2h')).stdout).toMatch(/acme \(until 20.*\), second/);
  for (const time of ['2020-01-01', '2099-02-31']) expect((await grant(time)).code).toBe(1);
  const { permissions } = JSON.parse((await standin(['agent', 'permissions', '--json'], { env })).stdout).data;
  expect(permissions).toMatchObject([
    { agent: 'bot', secret: 'acme', status: 'active', hosts: [api.host], expiresAt: expect.any(String) },
    { agent: 'bot', secret: 'second', status: 'active', paths: ['/v2/*'], expiresAt: null },
    { agent: 'other', secret: 'second', status: 'agent disabled' },
  ]);
  expect((await admin('agent.permissions', { secret: 'acme' })).permissions).toHaveLength(1);
});
