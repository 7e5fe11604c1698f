import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { basic } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, scene } from '../support/scene.ts';
import { holding, percentAll } from '../support/traces.ts';

const COOKIES = ['session=abc; HttpOnly', 'theme=dark'];
const setCookies = (_, response) => response.setHeader('Set-Cookie', COOKIES).end();

test('cookies set in answer to the key are dropped, and those set without it are not', async () => {
  const { api, bot } = await scene(setCookies, { secret: { placeholderOnly: true } });
  expect((await bot.request(api.url, withPlaceholder)).headers).not.toHaveProperty('set-cookie');
  expect((await bot.request(api.url)).headers['set-cookie']).toEqual(COOKIES);
});

test('a secret can let its cookies pass', async () => {
  const { api, bot } = await scene(setCookies, { secret: { cookies: 'pass' } });
  expect((await bot.request(api.url, withPlaceholder)).headers['set-cookie']).toEqual(COOKIES);
});

test("a vaulted value in an agent's URL or headers is masked and flagged as leaked", async () => {
  const { bot, key, admin, requests } = await scene();
  const other = await mockApi(undefined, { secure: false });
  await allow(admin, other);
  for (const [path, headers] of [
    [`/${key}`],
    [`/?k=${percentAll(key)}`],
    ['/', { 'X-Note': key }],
    ['/', { [key]: 'x' }],
    ['/', { Authorization: basic('me', key) }],
  ]) {
    await bot.request(other.url + path, { headers });
  }
  const records = await requests();
  expect(records.map(({ leaked }) => leaked)).toEqual(Array(5).fill(['acme']));
  expect(holding(key, { sent: JSON.stringify(other.requests), recorded: JSON.stringify(records) })).toEqual([]);
});

test('a vaulted value in a host name is not resolved or recorded, whatever its case', async () => {
  const { api, bot, admin, connect, lookups, requests, logs } = await scene();
  const value = `Key-${Date.now().toString(36)}-AbCdEfGh`;
  await connect(api, { name: 'mixed', value });
  await admin('agent.policy', { agent: 'bot', policy: 'open' });
  await bot.request(`https://${value}.invalid/`);
  const texts = { lookups: lookups.join(), records: JSON.stringify(await requests()), logs: logs.join('') };
  expect([...holding(value, texts), ...holding(value.toLowerCase(), texts)]).toEqual([]);
});

test("an agent's own token in Proxy-Authorization is no leak", async () => {
  const { api, bot, requests } = await scene();
  await bot.request(api.url, { headers: { 'Proxy-Authorization': bot.authorization } });
  expect(await requests()).toEqual([expect.not.objectContaining({ leaked: expect.anything() })]);
});
