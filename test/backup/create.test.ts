import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withVaultAt } from '../../src/vault/files.ts';
import { TestAgent, withPlaceholder } from '../support/agent.ts';
import { homeWith, PASSPHRASE } from '../support/backups.ts';
import { standin } from '../support/cli.ts';
import { newMasterKey, tempFolder } from '../support/fixtures.ts';
import { keyIn, scene } from '../support/scene.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { holding } from '../support/traces.ts';

const newFile = () => join(tempFolder(), 'standin.age');

async function refusal(file, env, input = PASSPHRASE) {
  const { code, stderr } = await standin(['backup', 'create', file, '--json'], { env, input });
  expect(code).toBe(1);
  return JSON.parse(stderr).error.code;
}

test("a running server's backup moves its secrets, tokens and CA to a home with another master key", async () => {
  const { api, bot, key, env, admin } = await scene();
  const { token } = await admin('admin.token');
  const file = newFile();
  const created = await standin(['backup', 'create', file, '--json'], { env, input: `${PASSPHRASE}\n` });
  expect(JSON.parse(created.stdout).data).toMatchObject({ file, records: { secret: 1, agent: 1 } });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(file, 'latin1')).toMatch(/^age-encryption.org\/v1\n-> scrypt \S+ 18\n/);
  expect(holding(key, { ...created, code: '', signal: '', file: readFileSync(file, 'latin1') })).toEqual([]);
  expect((await admin('audit.list')).records).toContainEqual(
    expect.objectContaining({ action: 'backup.create', actor: 'local', target: file, outcome: 'changed' }),
  );

  const there = { STANDIN_HOME: join(tempFolder(), 'new'), STANDIN_MASTER_KEY: newMasterKey() };
  const restored = await standin(['backup', 'restore', file, '--no-dry-run'], { env: there, input: PASSPHRASE });
  expect(restored).toMatchObject({ code: 0, stderr: '' });
  const moved = await startStandin({ env: there });
  const sameBot = new TestAgent({ agent: 'bot', token: bot.token, caCertificate: bot.ca, proxyUrl: moved.proxyUrl });
  expect((await sameBot.request(api.url, withPlaceholder)).status).toBe(200);
  expect(keyIn(api.requests[0])).toBe(key);
  expect((await moved.admin('admin.token')).token).toBe(token);
});

test('a backup replaces no file, and follows no link', async () => {
  const env = await homeWith('acme');
  const [file, link, target] = [newFile(), newFile(), newFile()];
  writeFileSync(file, 'precious');
  symlinkSync(target, link);
  expect(await Promise.all([refusal(file, env), refusal(link, env)])).toEqual(['file_exists', 'file_exists']);
  expect([readFileSync(file, 'utf8'), existsSync(target)]).toEqual(['precious', false]);
});

test('neither an admin token nor a running server stands in for the master key', async () => {
  const { env, admin, adminUrl } = await startStandin({
    env: { STANDIN_MASTER_KEY: newMasterKey() },
  });
  const remote = { STANDIN_URL: adminUrl, STANDIN_TOKEN: (await admin('admin.token')).token };
  const file = newFile();
  const codes = await Promise.all([
    refusal(file, { ...env, ...remote }),
    refusal(file, { STANDIN_HOME: env.STANDIN_HOME }),
    refusal(file, { ...env, STANDIN_MASTER_KEY: newMasterKey() }),
  ]);
  expect(codes).toEqual(['local_only', 'master_key_missing', 'master_key_wrong']);
  expect(existsSync(file)).toBe(false);

  for (const [name, input] of [
    ['local.begin', { action: 'backup.create', target: file }],
    ['local.end', { id: 1 }],
  ])
    await expect(operatorOf(remote).admin(name, input)).rejects.toMatchObject({ code: 'local_only' });
});

test('no backup is made under a short passphrase, of no vault, or of a vault that was edited', async () => {
  const [env, edited, file] = [await homeWith('acme'), await homeWith('acme'), newFile()];
  await withVaultAt(join(edited.STANDIN_HOME, 'vault.db'), (db) =>
    db.deleteFrom('records').where('kind', '=', 'agent').execute(),
  );
  const codes = await Promise.all([
    refusal(file, env, 'phrase'),
    refusal(file, { STANDIN_HOME: tempFolder() }),
    refusal(file, edited),
  ]);
  expect(codes).toEqual(['passphrase_invalid', 'vault_missing', 'vault_tampered']);
  expect(existsSync(file)).toBe(false);
});
