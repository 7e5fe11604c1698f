import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi, mockAuthority } from '../support/mock-api.ts';
import { keyIn } from '../support/scene.ts';
import { gateway } from './gateway.ts';

test.each([
  [{ headerName: 'X-Acme', valueFormat: 'Key {value}' }, '/', ({ headers }, key) => headers['x-acme'] === `Key ${key}`],
  [{ paramName: 'api_key', paramFormat: '{value}' }, '/?a=b', ({ url }, key) => url === `/?a=b&api_key=${key}`],
  [{ pathTemplate: '/bot{value}/' }, '/botdummy/getMe', ({ url }, key) => url === `/bot${key}/getMe`],
])('%j becomes a slot, and is listed as it was given', async (injectionConfig, path, holds) => {
  const api = await mockApi();
  const { ask, spawn, store } = await gateway();
  const { key, row } = await store(api, { injectionConfig });
  await (await spawn()).request(api.url + path);
  expect(holds(api.requests[0], key)).toBe(true);
  expect(row.preview).toBe('****');
  const [listed] = (await ask('GET /secrets')).json;
  expect(listed).toMatchObject({
    name: 'Acme key',
    type: 'generic',
    hostPattern: api.host,
    pathPattern: null,
    scope: 'project',
  });
  expect(listed.injectionConfig).toEqual(injectionConfig);
});

test('a key is added under a wildcard with no placeholder, and only within its path', async () => {
  const api = await mockApi(undefined, { name: 'eu.acme.test' });
  const { spawn, store } = await gateway();
  const { key } = await store(api, { hostPattern: `*.ACME.test:${api.port}`, pathPattern: '/v1/*' });
  const main = await spawn();
  for (const path of ['/v1/a/b', '/v2']) await main.request(api.url + path);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${key}`, undefined]);
});

test("names may repeat, and a catalog service's name does not make a secret that service's", async () => {
  const api = await mockApi();
  const { store } = await gateway();
  const rows = [(await store(api, { name: 'Anthropic' })).row, (await store(api, { name: 'Anthropic' })).row];
  expect(rows).toMatchObject([
    { id: 'anthropic-2', name: 'Anthropic', type: 'generic' },
    { id: 'anthropic-3', name: 'Anthropic', type: 'generic' },
  ]);
});

test('what cannot be mapped is refused with the reason, and nothing is stored', async () => {
  const { ask } = await gateway();
  const value = newKey();
  const good = {
    name: 'Acme',
    type: 'generic',
    value,
    hostPattern: 'api.acme.test',
    injectionConfig: { headerName: 'X-Key' },
  };
  for (const [fields, reason] of [
    [{ injectionConfig: { pathRegex: '^/a', pathReplacement: '{value}' } }, 'regular expression'],
    [{ injectionConfig: { paramName: 'key', paramFormat: 'k-{value}' } }, 'value alone'],
    [{ injectionConfig: { paramName: 'key', headerName: 'X-Key' } }, 'exactly one place'],
    [{ injectionConfig: { headerName: 'X-Key', bodyField: 'key' } }, 'bodyField'],
    [{ injectionConfig: { headerName: 'Host' } }, 'cannot carry a secret'],
    [{ injectionConfig: undefined }, 'exactly one place'],
    [{ type: 'anthropic' }, 'injectionConfig'],
    [{ type: 'openai', value: JSON.stringify({ tokens: { access_token: value } }) }, 'ChatGPT'],
    [{ valueSource: 'onepassword' }, 'inline'],
    [{ hostPattern: 'api.*.test' }, 'host pattern'],
    [{ hostPattern: '*.github.io' }, 'public suffix'],
    [{ pathPattern: '/a/**/b' }, 'span segments'],
    [{ value: 'short' }, 'too short'],
    [{ value: ' ' }, 'empty'],
    [{ name: `Key ${value}` }, 'holds a key'],
  ]) {
    const { status, json, text } = await ask('POST /secrets', { ...good, ...fields });
    expect([status >= 400 && status < 500, json.error], reason).toEqual([true, expect.stringContaining(reason)]);
    expect(text).not.toContain(value);
  }
  expect((await ask('GET /secrets')).json).toEqual([]);
});

test('a stored key cannot be pointed at another host: only a value sent with the change goes there', async () => {
  const [api, other] = [await mockApi(), await mockApi()];
  const { admin, ask, spawn, store } = await gateway();
  const { id } = await store(api, { pathPattern: '/v1/*' });
  const main = await spawn();
  for (const wider of [{ hostPattern: other.host }, { pathPattern: null }, { injectionConfig: { paramName: 'text' } }])
    expect((await ask(`PATCH /secrets/${id}`, wider)).json).toMatchObject({ code: 'value_required' });
  expect((await ask(`PATCH /secrets/${id}`, { name: 'Narrow', pathPattern: '/v1/a/*' })).json).toEqual({
    success: true,
  });

  const value = newKey();
  expect((await ask(`PATCH /secrets/${id}`, { value, hostPattern: '*.github.io' })).status).toBe(400);
  expect((await admin('secret.show', { name: id })).version).toBe(1);
  await ask(`PATCH /secrets/${id}`, { value, hostPattern: other.host });
  await expect(admin('secret.rollback', { name: id })).rejects.toMatchObject({ code: 'version_barred' });
  expect((await main.request(`${other.url}/v1/a`)).refusal).toBe('private_address');
  expect((await admin('secret.show', { name: id })).upstreamCa).toBeUndefined();
  await admin('secret.update', { name: id, value, allowPrivate: true, upstreamCa: mockAuthority.ca });
  await ask(`PATCH /secrets/${id}`, { hostPattern: other.host });
  await main.request(`${other.url}/v1/a`);
  expect(other.requests.map(keyIn)).toEqual([value]);
});

test('a secret cannot be renamed to its old value or its new one', async () => {
  const { ask, store } = await gateway();
  const [{ id, key }, value] = [await store(await mockApi()), newKey()];
  for (const patch of [{ name: key }, { name: value, value }])
    expect((await ask(`PATCH /secrets/${id}`, patch)).json.error).toContain('holds a key');
});

test('a secret that was connected with no slot is listed with the one that it gets', async () => {
  const { ask, connect } = await gateway();
  await connect(await mockApi());
  expect((await ask('GET /secrets')).json).toMatchObject([
    { injectionConfig: { headerName: 'Authorization', valueFormat: 'Bearer {value}' } },
  ]);
});

test('a new value is used by the next request, and a deleted secret by none', async () => {
  const api = await mockApi();
  const { ask, spawn, store } = await gateway();
  const { id } = await store(api);
  const [main, value] = [await spawn(), newKey()];
  await ask(`PATCH /secrets/${id}`, { value: `${value}\n` });
  await main.request(api.url);
  expect(api.requests.map(keyIn)).toEqual([value]);
  expect((await ask(`DELETE /secrets/${id}`)).status).toBe(204);
  expect((await main.request(api.url, withPlaceholder)).refusal).toBe('credential_not_found');
});

test("an app's connection is a secret of its catalog service", async () => {
  const { ask, connect } = await gateway();
  expect((await ask('GET /apps/github')).json).toMatchObject({
    connection: null,
    hint: expect.stringContaining('standin connect'),
  });
  await connect(await mockApi(), { service: 'github' });
  expect((await ask('GET /apps/github')).json.connection.status).toBe('connected');
  expect((await ask('POST /apps/github/config', {})).status).toBe(422);
  expect((await ask('DELETE /apps/github/connection')).status).toBe(204);
  expect((await ask('GET /secrets')).json).toEqual([]);
});
