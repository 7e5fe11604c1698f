import { randomBytes } from 'node:crypto';
import { copyFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findings } from '../audit/trail.ts';
import { withPlaceholder } from '../support/agent.ts';
import { backupOf, contentsOf, PASSPHRASE } from '../support/backups.ts';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { keyIn } from '../support/scene.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { fleet } from './replicas.ts';

const onSqlite = () => ({ STANDIN_HOME: tempFolder(), STANDIN_DATABASE_URL: undefined });

async function backup(env, ...args) {
  const { stdout, stderr } = await standin(['backup', ...args, '--json'], { env, input: PASSPHRASE });
  return JSON.parse(stdout || stderr);
}

test('a vault moves from SQLite to PostgreSQL and back, with its keys, tokens and CA', async () => {
  const { newEnv, inProcess } = fleet();
  const [first, last, api] = [onSqlite(), onSqlite(), await mockApi()];
  const { key, bot } = await operatorOf(first).connect(api);
  expect(await backup(newEnv(), 'restore', await backupOf(first), '--no-dry-run')).toMatchObject({ ok: true });
  const replica = await inProcess();
  const file = join(tempFolder(), 'back.age');
  expect(await backup(newEnv(), 'create', file)).toMatchObject({ ok: true });
  expect(await backup(last, 'restore', file, '--no-dry-run')).toMatchObject({ ok: true });

  for (const server of [replica, await startStandin({ env: last })]) {
    const again = await server.agent();
    await again.request(api.url, withPlaceholder);
    expect([again.token, again.ca, keyIn(api.requests.pop())]).toEqual([bot.token, bot.ca, key]);
    expect(await findings(server.env)).toEqual([]);
  }
  const { records } = await replica.admin('audit.list', { kind: 'admin' });
  expect(records.map(({ action }) => action)).toEqual(['backup.create', 'backup.restore']);
});

test('a restore waits for every replica to stop, keeps the vault that it replaces, and carries the trail on', async () => {
  const { newEnv, inProcess } = fleet();
  const [source, replica] = [onSqlite(), await inProcess()];
  await operatorOf(source).admin('agent.add', { agent: 'saved' });
  await replica.admin('agent.add', { agent: 'replaced' });
  const file = await backupOf(source);
  expect(await backup(newEnv(), 'restore', file, '--no-dry-run')).toMatchObject({ error: { code: 'server_running' } });
  const before = await contentsOf(replica.env);
  await replica.server.stop();

  const { data } = await backup(newEnv(), 'restore', file, '--no-dry-run');
  const kept = { ...onSqlite(), STANDIN_MASTER_KEY: replica.env.STANDIN_MASTER_KEY };
  copyFileSync(data.previous, join(kept.STANDIN_HOME, 'vault.db'));
  expect(await contentsOf(kept)).toEqual(before);
  for (const env of [newEnv(), replica.env]) {
    expect((await operatorOf(env).admin('agent.list')).agents).toMatchObject([{ name: 'saved' }]);
    expect(await findings(env)).toEqual([]);
  }
});

test('after a move, a command that lacks the URL does not work on the vault that was left behind', async () => {
  const [old, api] = [onSqlite(), await mockApi()];
  await operatorOf(old).connect(api);
  const moved = fleet().newEnv({ STANDIN_HOME: old.STANDIN_HOME });
  expect(await backup(moved, 'restore', await backupOf(old), '--no-dry-run')).toMatchObject({ ok: true });

  const { admin } = operatorOf(old);
  const refusal = { code: 'database_url_missing' };
  await expect(admin('agent.revoke', { agent: 'bot', secret: 'acme' })).rejects.toMatchObject(refusal);
  await expect(startStandin({ env: old })).rejects.toMatchObject(refusal);
  expect(await backup(old, 'create', join(tempFolder(), 'stale.age'))).toMatchObject({ error: refusal });
  expect(await backup(old, 'restore', await backupOf(moved), '--no-dry-run')).toMatchObject({ error: refusal });

  renameSync(join(old.STANDIN_HOME, 'replica'), join(tempFolder(), 'replica'));
  expect((await admin('agent.list')).agents).toMatchObject([{ name: 'bot' }]);
});

test('a move that the database or a missing key rules out leaves the SQLite home working', async () => {
  const { newEnv, url, sql } = fleet();
  const old = onSqlite();
  const { admin } = operatorOf(old);
  await admin('agent.add', { agent: 'bot' });
  const file = await backupOf(old);
  const [username, password] = [`role_${randomBytes(4).toString('hex')}`, randomBytes(6).toString('hex')];
  sql(`create role ${username} login password '${password}'; revoke create on schema public from public`);
  const obstacles = {
    database_unusable: { STANDIN_DATABASE_URL: Object.assign(new URL(url), { username, password }).href },
    master_key_missing: { STANDIN_MASTER_KEY: undefined },
  };
  for (const [code, more] of Object.entries(obstacles)) {
    const env = newEnv({ STANDIN_HOME: old.STANDIN_HOME, ...more });
    for (const flags of [[], ['--no-dry-run']])
      expect(await backup(env, 'restore', file, ...flags)).toMatchObject({ error: { code } });
    expect((await admin('agent.list')).agents).toMatchObject([{ name: 'bot' }]);
  }
});
