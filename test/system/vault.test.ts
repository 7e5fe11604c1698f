import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { standin as cli, start } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { freePorts } from '../support/ports.ts';
import { sourced } from '../support/sources.ts';

/** `.ci/run` installs it. */
const VAULT = fileURLToPath(new URL('../../.tools/vault/bin/vault', import.meta.url));

async function startVault() {
  const [port] = await freePorts(1);
  const [url, root, key] = [`http://127.0.0.1:${port}`, newKey(), newKey()];
  const env = { HOME: tempFolder(), VAULT_DEV_ROOT_TOKEN_ID: root, VAULT_DEV_LISTEN_ADDRESS: `127.0.0.1:${port}` };
  const { output } = start(VAULT, ['server', '-dev', '-dev-no-store-token'], { env });
  await expect.poll(() => output.stdout, { timeout: 40_000 }).toContain('Root Token');
  const call = async (path, body, method = 'POST') => {
    const init = { method, headers: { 'x-vault-token': root }, body: body && JSON.stringify(body) };
    const reply = await fetch(`${url}/v1/${path}`, init);
    if (!reply.ok) throw new Error(await reply.text());
    return reply.status === 204 ? undefined : reply.json();
  };
  // A new KV 2 engine refuses writes for a moment.
  await expect.poll(() => call('secret/data/team/acme', { data: { key } })).toBeDefined();
  await call('sys/policies/acl/reader', { policy: 'path "secret/data/team/*" { capabilities = ["read"] }' });
  return { root, key, call, source: { kind: 'vault', url, path: 'team/acme', field: 'key', cacheSeconds: 1 } };
}

describe.skipIf(!process.env.CI && !existsSync(VAULT))('with a real Vault', () => {
  test('the value follows a KV 2 entry, and a sealed Vault is a retriable error', async () => {
    const { key, call, source } = await startVault();
    const token = (await call('auth/token/create', { policies: ['reader'] })).auth.client_token;
    const { sent, failure, tracesOf } = await sourced(source, token);
    expect(await sent()).toBe(key);
    const next = newKey();
    await call('secret/data/team/acme', { data: { key: next } });
    await expect.poll(() => sent()).toBe(next);
    await call('sys/seal');
    await expect.poll(failure).toMatchObject({ retriable: true, problem: expect.stringContaining('sealed') });
    expect([token, key, next].flatMap(tracesOf)).toEqual([]);
  });

  test('an AppRole reads, and leaves no token behind', async () => {
    const { key, call, source } = await startVault();
    await call('sys/auth/machines', { type: 'approle' });
    await call('auth/machines/role/standin', { token_policies: ['reader'] });
    const { role_id } = (await call('auth/machines/role/standin/role-id', undefined, 'GET')).data;
    const { secret_id } = (await call('auth/machines/role/standin/secret-id', {})).data;
    const { sent, admin } = await sourced(
      { ...source, appRoleMount: 'machines' },
      JSON.stringify({ role_id, secret_id }),
    );
    expect(await sent()).toBe(key);
    expect((await call('auth/token/accessors?list=true', undefined, 'GET')).data.keys).toHaveLength(1);
    const value = JSON.stringify({ role_id, secret_id: newKey() });
    await expect(admin('secret.rotate', { name: 'acme', value })).rejects.toMatchObject({ code: 'key_rejected' });
  });

  test('a wrong token, path or field is refused at connect', async () => {
    const { root, source } = await startVault();
    await expect(sourced(source, newKey())).rejects.toThrow('permission denied');
    await expect(sourced({ ...source, path: 'none' }, root)).rejects.toThrow('answered 404');
    await expect(sourced({ ...source, field: 'none' }, root)).rejects.toThrow('no text in a field "none"');
  });

  test('the command line points a secret at a KV 1 entry', async () => {
    const { root, call, source } = await startVault();
    const key = newKey();
    await call('sys/mounts/old', { type: 'kv', options: { version: '1' } });
    await call('old/acme', { token: key });
    const { env, sent } = await sourced(source, root);
    const flags = '--vault-mount old --vault-kv 1 --vault-path acme --vault-field token --cache 5'.split(' ');
    expect(await cli(['secret', 'update', 'acme', ...flags], { env, input: root })).toMatchObject({ code: 0 });
    expect(await sent()).toBe(key);
  });
});
