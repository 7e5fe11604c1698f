import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { basic, newKey } from '../support/fixtures.ts';
import { bearer, scene } from '../support/scene.ts';

/** A key with every character that means something in a URL, a form or JSON. */
const awkward = () => `${newKey()} &=+/?#%"\\$&é`;
const withSlots = (slots, more, server) => scene(undefined, { secret: { slots, value: awkward(), ...more }, server });
const post = (type, body, headers) => ({ method: 'POST', headers: { 'Content-Type': type, ...headers }, body });
const FORM = 'application/x-www-form-urlencoded';

test('a header slot writes the key in its format', async () => {
  const { api, bot, key } = await withSlots([{ type: 'header', name: 'X-Auth', format: 'Key id="{value}"' }]);
  await bot.request(api.url, { headers: { 'x-auth': 'Key id="placeholder"' } });
  await bot.request(api.url);
  const sent = api.requests.map(({ headers }) => Buffer.from(headers['x-auth'], 'latin1').toString());
  expect(sent).toEqual([`Key id="${key}"`, `Key id="${key}"`]);
});

test("either half of Basic auth is swapped, and GitHub's git endpoints get Basic in place of Bearer", async () => {
  const { api, bot, key } = await scene(undefined, { secret: { service: 'github' } });
  for (const Authorization of [
    basic('x', 'placeholder'),
    basic('placeholder', ''),
    basic('placeholder', 'x-oauth-basic'),
  ]) {
    await bot.request(api.url, { headers: { Authorization } });
  }
  await bot.request(`${api.url}/me/repo.git/info/refs?service=git-upload-pack`, withPlaceholder);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([
    basic('x', key),
    basic(key, ''),
    basic(key, 'x-oauth-basic'),
    basic('x-access-token', key),
  ]);
});

test('a query slot is escaped, added when absent, and leaves the rest of the query alone', async () => {
  const { api, bot, key } = await withSlots([{ type: 'query', key: 'api_key' }]);
  for (const query of ['?a=%7e+b&api_key=placeholder&q=placeholder', '?a=1', ''])
    await bot.request(`${api.url}/${query}`);
  expect(api.requests.map(({ url }) => new URL(url, api.url).searchParams.get('api_key'))).toEqual([key, key, key]);
  expect(api.requests.map(({ url }) => url.replace(/api_key=[^&]*/, 'KEY'))).toEqual([
    '/?a=%7e+b&KEY&q=placeholder',
    '/?a=1&KEY',
    '/?KEY',
  ]);
});

test('a path slot is escaped, and anchored at the start', async () => {
  const { api, bot, key } = await withSlots([{ type: 'path', template: '/bot{value}/' }]);
  for (const path of ['/botplaceholder/getMe', '/echo/botplaceholder/getMe']) await bot.request(api.url + path);
  expect(api.requests.map(({ url }) => url.split('/').map(decodeURIComponent))).toEqual([
    ['', `bot${key}`, 'getMe'],
    ['', 'echo', 'botplaceholder', 'getMe'],
  ]);
});

test("Telegram's token keeps its colon, and another bot's token is refused", async () => {
  const { api, bot, key } = await scene(undefined, { secret: { service: 'telegram', value: newKey('123456:') } });
  await bot.request(`${api.url}/bot123456:placeholder-acme/getMe`);
  expect((await bot.request(`${api.url}/bot${newKey('99:')}/getMe`)).refusal).toBe('foreign_credential');
  expect(api.requests).toMatchObject([{ url: `/bot${key}/getMe` }]);
});

test('a JSON slot changes that one field, and the length with it', async () => {
  const { api, bot, key } = await withSlots([{ type: 'body', field: 'auth.token' }]);
  const body = (token) =>
    `{ "n": 12345678901234567890, "token": "placeholder", "auth": {"token": ${token}}, "é": 1.0 }`;
  for (const framing of [{}, { 'Transfer-Encoding': 'chunked' }]) {
    await bot.request(api.url, post('application/json; charset=utf-8', body('"placeholder"'), framing));
    expect(api.requests.at(-1).body).toBe(body(JSON.stringify(key)));
  }
});

test("Slack's key goes into both the header and the form field", async () => {
  const { api, bot, key } = await scene(undefined, { secret: { service: 'slack', value: `${newKey()}&+=` } });
  const word = 'xoxb-placeholder-acme';
  await bot.request(api.url, post(FORM, `token=${word}&text=${word}`, bearer(word).headers));
  expect(api.requests).toMatchObject([
    { headers: { authorization: `Bearer ${key}` }, body: `token=${encodeURIComponent(key)}&text=${word}` },
  ]);
});

test('a body that may hold a slot is refused beyond the limit, and an upload of another type is not', async () => {
  const { api, bot } = await withSlots([{ type: 'body', field: 'token' }], {}, { limits: { bufferedBodyBytes: 1000 } });
  const body = `token=placeholder&text=${'a'.repeat(200_000)}`;
  for (const framing of [{}, { 'Transfer-Encoding': 'chunked' }]) {
    const reply = await bot.request(api.url, post(FORM, body, framing));
    expect(reply).toMatchObject({ status: 413, refusal: 'body_too_large', text: expect.stringContaining('1000') });
  }
  await bot.request(api.url, post('application/octet-stream', body));
  expect(api.requests).toMatchObject([{ body }]);
});

test('a slot given twice is refused, however the second is spelled', async () => {
  const { api, bot } = await scene(undefined, { secret: { service: 'slack' } });
  for (const [path, init] of [
    ['/', { headers: { Authorization: ['Bearer placeholder', 'Bearer placeholder'] } }],
    ['/?token=placeholder&token=placeholder'],
    ['/?token=placeholder&%74oken=other'],
    ['/', post(FORM, 'token=placeholder&TOKEN=other')],
    ['/', post('application/json', '{"token":"placeholder","\\u0074oken":"other"}')],
  ]) {
    expect((await bot.request(api.url + path, init)).refusal, path).toBe('duplicate_slot');
  }
  expect(api.requests).toEqual([]);
});

test('TRACE never carries a secret', async () => {
  const { api, bot, key } = await scene();
  await bot.request(api.url, { method: 'TRACE' });
  await bot.request(api.url, { headers: { 'X-HTTP-Method-Override': 'trace' } });
  expect((await bot.request(api.url, { method: 'TRACE', ...withPlaceholder })).status).toBe(403);
  expect(JSON.stringify(api.requests)).not.toContain(key);
});

test('a key limited to a path cannot be carried out of it', async () => {
  const { api, bot } = await scene(undefined, { secret: { paths: ['/allowed/*'] } });
  const climbs = ['..', '%2e%2e', '.%2E', '%252e%252e', '..;', 'a/../..'].map((up) => `/allowed/${up}/other`);
  for (const path of [...climbs, '/allowed/..%2fother', '/allowed/..\\other', '/allowedx', '/other']) {
    expect((await bot.request(api.url + path, withPlaceholder)).refusal, path).toBeDefined();
  }
  await bot.request(`${api.url}/allowed/@scope%2fname`, withPlaceholder);
  await bot.request(`${api.url}/public/../file`);
  expect(api.requests.map(({ url, headers }) => [url, 'authorization' in headers])).toEqual([
    ['/allowed/@scope%2fname', true],
    ['/public/../file', false],
  ]);
});
