import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, bearer, keyIn, scene } from '../support/scene.ts';

const variable = (name) => `\${${name}}`;
const xApiKey = { type: 'header', name: 'X-Api-Key', format: '{value}' };

test('every form of placeholder is swapped in the default slots', async () => {
  const { api, bot, key } = await scene();
  const words = [
    'placeholder',
    'onecli-managed',
    'gateway-managed',
    'proxy-managed',
    'placeholder-acme',
    'xoxb-placeholder-acme',
    variable('ACME_API_KEY'),
  ];
  const table = [
    ...words.map((word) => [{ Authorization: `Bearer ${word}` }, { authorization: `Bearer ${key}` }]),
    [{ Authorization: 'placeholder' }, { authorization: `Bearer ${key}` }],
    [{ authorization: 'bearer placeholder' }, { authorization: `Bearer ${key}` }],
    [{ Authorization: 'token placeholder' }, { authorization: `token ${key}` }],
    [{ Authorization: basic('me', 'placeholder') }, { authorization: basic('me', key) }],
    [{ 'X-API-KEY': 'placeholder' }, { 'x-api-key': key }],
    [{}, { authorization: `Bearer ${key}` }],
  ];
  const tunnel = await bot.tunnel(api.host);
  for (const [headers] of table) await tunnel.request('/', { headers });
  expect(api.requests.map(({ headers: { host: _, connection: __, ...rest } }) => rest)).toEqual(
    table.map(([, sent]) => sent),
  );
});

test('a placeholder in the wrong header is dropped, and the right header set', async () => {
  const { api, bot, key } = await scene(undefined, { secret: { slots: [xApiKey] } });
  await bot.request(api.url, withPlaceholder);
  expect(api.requests[0].headers['x-api-key']).toBe(key);
  expect(api.requests[0].headers).not.toHaveProperty('authorization');
});

test('placeholders quoted in a prompt or another header, own or foreign, pass byte for byte', async () => {
  const { api, bot } = await scene();
  const body = `{ "messages": ["placeholder", "placeholder-acme", "placeholder-other", "${variable('ACME_API_KEY')}"] }`;
  const headers = { ...withPlaceholder.headers, 'Content-Type': 'application/json', 'User-Agent': 'placeholder-acme' };
  await bot.request(`${api.url}/?q=placeholder`, { method: 'POST', headers, body });
  expect(api.requests).toMatchObject([{ url: '/?q=placeholder', body, headers: { 'user-agent': 'placeholder-acme' } }]);
});

test('of two keys on a host, a name picks one, and a plain placeholder means the default', async () => {
  const { api, bot, key, connect, admin } = await scene();
  const second = await connect(api, { name: 'second' });
  for (const word of ['placeholder', 'placeholder-second', variable('SECOND_API_KEY')])
    await bot.request(api.url, bearer(word));
  await bot.request(api.url);
  await admin('agent.default', { agent: 'bot', secret: 'second' });
  await bot.request(api.url, withPlaceholder);
  expect(api.requests.map(keyIn)).toEqual([key, second.key, second.key, key, second.key]);
});

test('the narrower path decides between keys, and then the slot', async () => {
  const slots = [{ type: 'header', name: 'Authorization', format: 'Bearer {value}' }];
  const { api, bot, key, connect } = await scene(undefined, { secret: { slots } });
  const bySlot = await connect(api, { name: 'by-slot', slots: [xApiKey] });
  const byPath = await connect(api, { name: 'by-path', slots, paths: ['/billing/*'] });
  for (const path of ['/', '/billing/x']) {
    for (const init of [withPlaceholder, { headers: { 'X-Api-Key': 'placeholder' } }])
      await bot.request(api.url + path, init);
  }
  expect(api.requests.map((request) => request.headers['x-api-key'] ?? keyIn(request))).toEqual([
    key,
    bySlot.key,
    byPath.key,
    byPath.key,
  ]);
});

test('one key serves each of its hosts', async () => {
  const [first, second] = [await mockApi(), await mockApi(undefined, { name: 'api.test' })];
  const { bot, key } = await scene(undefined, { secret: { hosts: [first.host, second.host] } });
  for (const { url } of [first, second]) await bot.request(url, withPlaceholder);
  expect([...first.requests, ...second.requests].map(keyIn)).toEqual([key, key]);
});

test('nothing is added to a presigned URL, for a placeholder-only secret, or on a wildcard host', async () => {
  const { api, bot, admin, connect } = await scene(undefined, { api: { name: 'eu.acme.test' } });
  for (const query of ['X-Amz-Signature=abc', 'a=1&X-Goog-Signature=abc', 'sv=1&sig=abc'])
    await bot.request(`${api.url}/?${query}`);
  await admin('secret.update', { name: 'acme', placeholderOnly: true });
  await bot.request(api.url);
  const wild = await connect(api, { name: 'wild', hosts: [`*.acme.test:${api.port}`], agents: ['peer'] });
  await wild.bot.request(api.url);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(Array(5).fill(undefined));
});

test("somebody else's credential is refused, unless the secret says to replace or pass it", async () => {
  const { api, bot, key, admin } = await scene();
  const foreign = { Authorization: 'update-token abc' };
  for (const headers of [
    foreign,
    { Authorization: basic('me', newKey()) },
    { 'X-Api-Key': newKey(), ...withPlaceholder.headers },
  ]) {
    expect(await bot.request(api.url, { headers })).toMatchObject({ status: 403, refusal: 'foreign_credential' });
  }
  await admin('secret.update', { name: 'acme', foreign: 'pass', foreignOn: { path: '/updates/*' } });
  await bot.request(`${api.url}/updates/1`, { headers: foreign });
  for (const path of ['/other', '/updates/../other'])
    expect((await bot.request(api.url + path, { headers: foreign })).refusal).toBeDefined();
  await admin('secret.update', { name: 'acme', foreign: 'replace' });
  await bot.request(`${api.url}/other`, { headers: foreign });
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(['update-token abc', `Bearer ${key}`]);
});

test('a placeholder that stands for nothing is refused locally, with the command that fixes it', async () => {
  const { api, bot, admin, connect, lookups } = await scene();
  await connect(api, { name: 'withheld', agents: [] });
  await admin('agent.policy', { agent: 'bot', policy: 'open' });
  for (const [url, word, fix] of [
    ['https://unbound.invalid', 'placeholder', 'standin connect NAME --host unbound.invalid --agent bot'],
    ['https://api.openai.com', 'placeholder', 'standin connect openai --agent bot'],
    [api.url, 'placeholder-withheld', 'standin agent grant bot withheld'],
  ]) {
    const reply = await bot.request(url, bearer(word));
    expect(JSON.parse(reply.text)).toEqual({
      error: 'credential_not_found',
      message: expect.any(String),
      fix,
      retriable: false,
      request_id: expect.any(String),
      hostname: new URL(url).hostname,
      connect_url: expect.stringContaining('/#/'),
      secret_url: expect.stringContaining('/#/'),
      manage_url: fix.includes('agent grant') || fix.includes('secret enable') ? expect.any(String) : undefined,
    });
  }
  expect(lookups).toEqual([]);
});

test('a host that a rule allows by its exact name gets the placeholder as it is', async () => {
  const { bot, admin } = await scene();
  const local = await mockApi(undefined, { secure: false });
  await allow(admin, local);
  await bot.request(local.url, withPlaceholder);
  expect(local.requests.map(keyIn)).toEqual(['placeholder']);
});
