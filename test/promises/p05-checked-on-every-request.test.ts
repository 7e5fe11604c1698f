import { once } from 'node:events';
import { expect, test } from 'vitest';
import { readReply, withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { bearer, keyIn, scene, streamer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';

const denyAll = { name: 'closed', rules: [{ host: '*', action: 'deny' }] };

const WITHDRAWALS = [
  ['agent.revoke', { agent: 'bot', secret: 'acme' }, 'credential_not_found'],
  ['secret.disable', { name: 'acme' }, 'credential_not_found'],
  ['secret.remove', { name: 'acme', dryRun: false }, 'credential_not_found'],
  ['secret.update', { name: 'acme', paths: ['/elsewhere'] }, 'credential_not_found'],
  ['agent.disable', { agent: 'bot' }, 'agent_disabled'],
  ['agent.rotate-token', { agent: 'bot' }, 'token_revoked'],
  ['agent.remove', { agent: 'bot' }, 'token_revoked'],
  ['policy.apply', { policy: denyAll, agents: ['bot'] }, 'blocked_by_policy'],
];

test.each(WITHDRAWALS)(
  '%s ends a live stream and refuses the next request on an open tunnel',
  async (name, input, code) => {
    const { streams, respond } = streamer();
    const { api, bot, admin } = await scene(respond);
    const tunnel = await bot.tunnel(api.host);
    expect((await tunnel.request('/', withPlaceholder)).status).toBe(200);
    const seen = follow(await bot.open(`${api.url}/stream`, withPlaceholder));
    const upstreamClosed = once(streams[0], 'close');

    await admin(name, input);

    expect((await tunnel.request('/', withPlaceholder)).refusal).toBe(code);
    expect(await seen.ended).toBe('broken');
    await upstreamClosed;
    expect(api.requests).toHaveLength(2);
  },
);

test('an open tunnel sees a rotation, a rollback and a new grant at once', async () => {
  const { api, bot, key, admin, connect } = await scene();
  const tunnel = await bot.tunnel(api.host);
  const value = newKey();
  await tunnel.request('/', withPlaceholder);
  await admin('secret.rotate', { name: 'acme', value });
  await tunnel.request('/', withPlaceholder);
  await admin('secret.rollback', { name: 'acme' });
  await tunnel.request('/', withPlaceholder);
  const added = await connect(api, { name: 'added' });
  await tunnel.request('/', bearer('placeholder-added'));
  expect(api.requests.map(keyIn)).toEqual([key, value, key, added.key]);
});

test("revoking ends only the affected streams: not another secret's, nor another agent's", async () => {
  const { streams, respond } = streamer();
  const { api, bot, admin, agent, connect } = await scene(respond, { secret: { agents: ['bot', 'peer'] } });
  await connect(api, { name: 'kept' });
  const url = `${api.url}/stream`;
  const affected = follow(await bot.open(url, withPlaceholder));
  const otherSecret = follow(await bot.open(url, bearer('placeholder-kept')));
  const otherAgent = follow(await (await agent('peer')).open(url, withPlaceholder));

  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  await admin('secret.rotate', { name: 'kept', value: newKey() });
  for (const stream of streams) stream.end();

  const endings = await Promise.all([affected.ended, otherSecret.ended, otherAgent.ended]);
  expect(endings).toEqual(['broken', 'complete', 'complete']);
});

/** A request whose DNS answer waits until the test releases it. */
async function stuckInDns() {
  let release;
  const answer = new Promise((resolve) => (release = () => resolve(['127.0.0.1'])));
  const world = await scene(undefined, { api: { name: 'slow.test' }, server: { dns: { 'slow.test': () => answer } } });
  const reply = world.bot.request(world.api.url, withPlaceholder);
  await expect.poll(() => world.lookups).toContain('slow.test');
  return { ...world, reply, release };
}

test('a request that is still dialing when its grant is revoked is never sent', async () => {
  const { api, admin, reply, release } = await stuckInDns();
  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  release();
  expect((await reply).status).toBe(403);
  expect(api.requests).toEqual([]);
});

test('a request whose body is still being read when its grant is revoked is never sent', async () => {
  const { api, bot, admin } = await scene(undefined, { secret: { slots: [{ type: 'body', field: 'token' }] } });
  const headers = { 'Content-Type': 'application/json', Expect: '100-continue' };
  const request = (await bot.tunnel(api.host)).start('/', { method: 'POST', headers });
  const response = once(request, 'response');
  await once(request, 'continue');
  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  request.end('{"token":"placeholder"}');
  expect((await readReply((await response)[0])).status).toBe(403);
  expect(api.requests).toEqual([]);
});
