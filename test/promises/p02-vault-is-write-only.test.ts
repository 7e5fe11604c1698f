import { expect, test } from 'vitest';
import { OPERATION_NAMES } from '../../src/admin/perform.ts';
import { withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi, newAuthority } from '../support/mock-api.ts';
import { scene } from '../support/scene.ts';
import { holding } from '../support/traces.ts';

test('no admin operation gives a stored value back, whether it succeeds or fails', async () => {
  const { api, bot, key, admin } = await scene();
  const second = newKey();
  await bot.request(api.url, withPlaceholder);
  await admin('secret.rotate', { name: 'acme', value: second });

  const inputs = [{}, { name: 'acme' }, { agent: 'bot' }, { name: 'acme', reveal: true }, { [key]: second }];
  const removalsLast = OPERATION_NAMES.toSorted((a, b) => a.endsWith('remove') - b.endsWith('remove'));
  const replies = {};
  for (const name of removalsLast) {
    replies[name] = '';
    for (const input of inputs) {
      replies[name] += JSON.stringify(await admin(name, input).catch(({ message, fix }) => [message, fix]));
    }
  }
  expect(replies['secret.show']).toContain(api.host);
  expect([...holding(key, replies), ...holding(second, replies)]).toEqual([]);
});

test.each([
  ['hosts', async (api) => ({ hosts: [api.host, 'other.test'] })],
  ['port', async () => ({ hosts: ['localhost'] })],
  ['paths', async () => ({ paths: ['/*'] })],
  ['slots', async () => ({ slots: [{ type: 'body', field: 'text' }] })],
  ['CA', async () => ({ upstreamCa: (await newAuthority()).ca })],
])("widening a secret's %s needs its value again", async (_, change) => {
  const { api, key, admin } = await scene(undefined, { secret: { paths: ['/v1/*'] } });
  const wider = { name: 'acme', ...(await change(api)) };
  const before = await admin('secret.show', { name: 'acme' });

  await expect(admin('secret.update', wider)).rejects.toMatchObject({ code: 'value_required' });
  await expect(admin('secret.update', { ...wider, value: newKey() })).rejects.toMatchObject({ code: 'value_mismatch' });
  expect(await admin('secret.show', { name: 'acme' })).toEqual(before);
  expect(await admin('secret.update', { ...wider, value: key })).not.toEqual(before);
});

test('rotating to a known value, widening and rolling back does not send the real key elsewhere', async () => {
  const { api, bot, key, admin } = await scene();
  const other = await mockApi();
  const value = newKey();
  await admin('secret.rotate', { name: 'acme', value });
  await admin('secret.update', { name: 'acme', hosts: [api.host, other.host], value });
  await expect(admin('secret.rollback', { name: 'acme' })).rejects.toThrow();
  await bot.request(other.url, withPlaceholder);
  expect(JSON.stringify(other.requests)).not.toContain(key);
});

const MINT = '/app/installations/7/access_tokens';
const post = { ...withPlaceholder, method: 'POST' };

test('a call that issues a credential is refused however it is spelled', async () => {
  const { api, bot } = await scene(undefined, { secret: { service: 'github' } });
  for (const path of [MINT, `${MINT}/`, `${MINT}?a=b`, `/${MINT}`, MINT.replace('_', '%5F'), MINT.toUpperCase()]) {
    expect(await bot.request(api.url + path, post), path).toMatchObject({ status: 403, refusal: 'mints_credential' });
  }
  const overridden = { headers: { 'X-HTTP-Method-Override': 'POST' } };
  expect((await bot.request(api.url + MINT, overridden)).refusal).toBe('mints_credential');
  expect(api.requests).toEqual([]);
});

test('only a rule that names its path allows a call that issues a credential', async () => {
  const { api, bot, admin } = await scene(undefined, { secret: { service: 'github' } });
  const statuses = [];
  for (const path of [undefined, '/*', '/app/installations/*/access_tokens']) {
    await admin('agent.allow', { agent: 'bot', rule: { host: api.host, path, action: 'allow' } });
    statuses.push((await bot.request(api.url + MINT, post)).status);
  }
  expect(statuses).toEqual([403, 403, 200]);
  expect((await bot.request(`${api.url}/user/keys`, post)).refusal).toBe('mints_credential');
});
