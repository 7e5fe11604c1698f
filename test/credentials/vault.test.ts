import { expect, test } from 'vitest';
import { newKey } from '../support/fixtures.ts';
import { answerJson, mockApi } from '../support/mock-api.ts';
import { sourced } from '../support/sources.ts';

// test/system/vault.test.ts has the real server. These are the cases that it cannot be made to show.

async function store(respond, more = {}) {
  const server = await mockApi(respond);
  return { ...server, source: { kind: 'vault', url: server.url, path: 'team/a b', field: 'key', ...more } };
}

test('the field is read in its namespace, once within the cache time, and is never stored', async () => {
  const [token, key] = [newKey(), newKey()];
  const { source, requests } = await store((_, response) => answerJson(response, 200, { data: { data: { key } } }), {
    namespace: 'acme/ci',
  });
  const { sent, tracesOf } = await sourced(source, token, { check: false });
  expect([await sent(), await sent()]).toEqual([key, key]);
  expect(requests).toMatchObject([
    { url: '/v1/secret/data/team/a%20b', headers: { 'x-vault-token': token, 'x-vault-namespace': 'acme/ci' } },
  ]);
  expect([token, key].flatMap(tracesOf)).toEqual([]);
});

test.each([
  [403, 'credential_rejected', false],
  [429, 'credential_unavailable', true],
  [307, 'credential_unavailable', true],
])('a %i gives the agent %s, and the cause quotes no token', async (status, error, retriable) => {
  const token = newKey();
  const { source } = await store(({ url }, response) =>
    url.endsWith('/login')
      ? answerJson(response, 200, { auth: { client_token: token } })
      : answerJson(response, status, { errors: [`not for ${token}`] }),
  );
  const role = JSON.stringify({ role_id: newKey(), secret_id: newKey() });
  const { failure } = await sourced(source, role, { check: false });
  const problem = `${source.url}/v1/secret/data/team/a%20b answered ${status}: not for ****`;
  expect(await failure()).toMatchObject({ error, retriable, problem });
});

test('a store that is down gives the agent a retriable error, and the operator the cause', async () => {
  const { source, server } = await store();
  server.on('connection', (socket) => socket.destroy());
  const { failure } = await sourced(source, newKey());
  expect(await failure()).toMatchObject({ retriable: true, problem: expect.stringContaining('localhost') });
});

test('a reply that is not JSON is not quoted', async () => {
  const { source } = await store((_, response) => response.end(newKey()));
  const { failure } = await sourced(source, newKey());
  expect((await failure()).problem).toBe(`${source.url} did not answer like a KV version 2 engine`);
});

test.each([
  ['a path that leaves the mount', { path: '../../auth/token/lookup-self' }, newKey(), 'invalid_input'],
  ['cleartext beyond loopback', { url: 'http://vault.test' }, newKey(), 'invalid_input'],
  ['half an AppRole', {}, JSON.stringify({ role_id: newKey() }), 'invalid_value'],
])('%s is refused', async (_, more, material, code) => {
  const { source, requests } = await store(undefined, more);
  await expect(sourced(source, material)).rejects.toMatchObject({ code });
  expect(requests).toEqual([]);
});
