import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { findHome } from '../../src/home.ts';
import { openVaultAt, vaultPlace } from '../../src/vault/files.ts';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { onEngine } from '../support/engine.ts';
import { newMasterKey } from '../support/fixtures.ts';
import { applyPolicy, keyIn, scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

async function query(home, statement) {
  const db = await openVaultAt(vaultPlace(findHome(onEngine({ STANDIN_HOME: home }))));
  const { rows } = await (typeof statement === 'string' ? sql.raw(statement) : statement).execute(db);
  await db.destroy();
  return rows;
}

/** A home that has been used, with no server running. */
async function usedHome() {
  const world = await scene();
  await applyPolicy(world.admin, [{ host: 'denied.invalid', action: 'deny' }]);
  const { token: adminToken } = await world.admin('admin.token');
  await world.bot.request(world.api.url, withPlaceholder);
  await world.server.stop();
  return { ...world, adminToken };
}

const restart = (env) => startStandin({ env });

test('no file but the key file holds a secret, a token, the CA key or the master key', async () => {
  const { home, key, bot, adminToken, token } = await usedHome();
  const { 'master.key': masterKey, ...files } = filesIn(home);
  expect(files).toHaveProperty(['vault.db']);
  // The last is how every P-256 key in PKCS #8 begins.
  for (const value of [key, bot.token, adminToken, token, masterKey.trim(), 'PRIVATE KEY', 'MIGHAgEAMBMGByqGSM49']) {
    expect(holding(value, files)).toEqual([]);
  }
});

test('an untouched home starts again with the same key, token and CA', async () => {
  const { api, env, key, bot } = await usedHome();
  const again = await (await restart(env)).agent();
  await again.request(api.url, withPlaceholder);
  expect([again.token, again.ca, keyIn(api.requests[1])]).toEqual([bot.token, bot.ca, key]);
});

const replace = (kind, from, to) =>
  `update records set document = replace(document, '${from}', '${to}') where kind = '${kind}'`;

test.each([
  ["a secret's host is edited", replace('secret', 'localhost', 'evil.test')],
  ["an agent's policy is edited", replace('agent', 'custom', 'open')],
  ['a rule is edited', replace('policy', 'deny', 'allow')],
  ['the CA is edited', replace('authority', 'BEGIN', 'BEGAN')],
  ['a policy is removed', "delete from records where kind = 'policy'"],
  ['the CA is removed', "delete from records where kind = 'authority'"],
  ['every record is removed', 'delete from records'],
  ['the data key is removed', 'delete from vault'],
  ['an agent is renamed', "update records set name = 'evil' where kind = 'agent'"],
  [
    'an agent is made an admin',
    "insert into records select 'adminToken', name, document, mac from records where kind = 'agent'",
  ],
])('start-up stops, and changes nothing, when %s', async (_, statement) => {
  const { home, env } = await usedHome();
  await query(home, statement);
  const before = filesIn(home);
  await expect(restart(env)).rejects.toMatchObject({ code: 'vault_tampered' });
  expect(filesIn(home)).toEqual(before);
});

test('an old row, genuine when it was written, cannot bring back a revoked grant', async () => {
  const { home, env, admin } = await usedHome();
  const [{ document, mac }] = await query(home, "select document, mac from records where kind = 'agent'");
  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  await query(home, sql`update records set document = ${document}, mac = ${mac} where kind = 'agent'`);
  await expect(restart(env)).rejects.toMatchObject({ code: 'vault_tampered' });
});

test('an edit under a running server does not move the key', async () => {
  const { api, bot, home, admin } = await scene();
  await query(home, replace('secret', 'localhost', 'evil.test'));
  await admin('agent.add', { agent: 'forces-a-new-snapshot' });
  expect((await bot.request(`https://evil.test:${api.port}`, withPlaceholder)).refusal).toBe('credential_not_found');
});

const newer = (file) => (home) => {
  const db = new DatabaseSync(join(home, file));
  db.exec('update schema_versions set version = 999');
  db.close();
};

test.each([
  ['a missing master key', 'master_key_missing', (home) => rmSync(join(home, 'master.key'))],
  ['a wrong master key', 'master_key_wrong', () => ({ STANDIN_MASTER_KEY: newMasterKey() })],
  ['a newer vault schema', 'newer_schema', newer('vault.db')],
  ['a newer audit schema', 'newer_schema', newer('audit.db')],
])('%s stops serve and changes no file', async (_, code, spoil) => {
  const { home, env } = await usedHome();
  const more = await spoil(home);
  const before = filesIn(home);
  const flags = ['--proxy', '127.0.0.1:0', '--admin', '127.0.0.1:0', '--json'];
  const result = await standin(['serve', ...flags], { env: { ...env, ...more }, timeout: 20_000 });
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(code) });
  const after = filesIn(home);
  expect(Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name])).toEqual([]);
});

test('the same key from the environment opens the vault when its file is gone', async () => {
  const { home, env } = await usedHome();
  const STANDIN_MASTER_KEY = readFileSync(join(home, 'master.key'), 'utf8');
  rmSync(join(home, 'master.key'));
  const { admin } = await restart({ ...env, STANDIN_MASTER_KEY });
  expect((await admin('secret.list')).secrets).toHaveLength(1);
});
