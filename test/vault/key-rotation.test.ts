import { randomBytes, randomInt } from 'node:crypto';
import { copyFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { rotateMasterKey } from '../../src/admin/key-rotation.ts';
import { findHome } from '../../src/home.ts';
import { unwrap } from '../../src/vault/data-key.ts';
import { keptCopies, vaultFile, withVaultAt } from '../../src/vault/files.ts';
import { addNewerKey } from '../../src/vault/key-change.ts';
import { obtainMasterKey, replaceMasterKey } from '../../src/vault/master-key.ts';
import { Records } from '../../src/vault/records.ts';
import { withPlaceholder } from '../support/agent.ts';
import { contentsOf, homeWith } from '../support/backups.ts';
import { standin } from '../support/cli.ts';
import { killedAt } from '../support/crashes.ts';
import { newMasterKey, tempFolder } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

/** The developer's own keychain must stay out of it. */
const keychain = vi.hoisted(() => ({ entry: undefined, writable: true }));
vi.mock('../../src/vault/keychain.ts', () => {
  const write = async (_, text) => keychain.writable && Boolean(Object.assign(keychain, { entry: text }));
  return { readKeychain: async () => keychain.entry, addToKeychain: write, replaceInKeychain: write };
});
beforeEach(() => void Object.assign(keychain, { entry: undefined, writable: true }));

const ROTATE = ['key', 'rotate', '--no-dry-run'];
const keyOf = (env) => obtainMasterKey(findHome(env), env, false);

/** A home whose vault has a copy beside it, as a migration leaves one. */
async function homeWithCopy(more) {
  const env = await homeWith('acme', more);
  copyFileSync(vaultFile(findHome(env)), `${vaultFile(findHome(env))}.format-1.bak`);
  return env;
}

/** Whether a key opens the vault, and each copy of it. */
function opens(env, key) {
  const attempt = (file) => withVaultAt(file, (db) => Records.unlock(db, key)).then(Boolean, () => false);
  return Promise.all([vaultFile(findHome(env)), ...keptCopies(findHome(env))].map(attempt));
}

test('the master key changes under a running server, on record, and its agents notice nothing', async () => {
  const { api, bot, env, admin } = await scene();
  const older = await keyOf(env);
  const { code, stdout, stderr } = await standin(ROTATE, { env });
  const newer = await keyOf(env);
  expect([code, await opens(env, older), await opens(env, newer)]).toEqual([0, [false], [true]]);
  expect(holding(newer.bytes.toString('base64'), { stdout, stderr })).toEqual([]);
  expect((await bot.request(api.url, withPlaceholder)).status).toBe(200);
  await admin('agent.add', { agent: 'later' });
  expect(JSON.stringify((await contentsOf(env)).records)).toContain('later');
  expect((await admin('audit.list')).records).toContainEqual(
    expect.objectContaining({ action: 'key.rotate', outcome: 'changed' }),
  );
});

test('without --no-dry-run, nothing changes', async () => {
  const env = await homeWithCopy();
  const before = filesIn(env.STANDIN_HOME);
  expect((await standin(['key', 'rotate'], { env })).stdout).toMatch(/^Would put the vault, \S+bak under a new key/);
  expect(filesIn(env.STANDIN_HOME)).toEqual(before);
});

test('nothing that the old key opens is left in any file, and a ruined copy is reported', async () => {
  const env = await homeWithCopy();
  const file = vaultFile(findHome(env));
  copyFileSync(file, `${file}.0123.tmp`);
  writeFileSync(`${file}.ruined.bak`, randomBytes(4096));
  const older = await keyOf(env);
  expect(await rotateMasterKey(env, false)).toMatchObject({ foreign: [`${file}.ruined.bak`] });
  expect(await opens(env, await keyOf(env))).toEqual([true, true, false]);

  // A sealed key is 80 characters of base64, and may lie in a page that SQLite no longer uses.
  const windows = Object.values(filesIn(env.STANDIN_HOME)).flatMap((text) => [...text.matchAll(/(?=([\w+/]{80}))/g)]);
  const sealedUnder = (key) => windows.filter(([, sealed]) => unwrap(sealed, key)).length;
  expect([sealedUnder(older), sealedUnder(await keyOf(env))]).toEqual([0, 2]);
});

test.each(['STANDIN_MASTER_KEY', 'STANDIN_MASTER_KEY_FILE'])(
  'where %s supplies the key, the new one comes from standard input and is stored nowhere',
  async (variable) => {
    const [older, newer, file] = [newMasterKey(), newMasterKey(), join(tempFolder(), 'key')];
    writeFileSync(file, older);
    const env = await homeWithCopy({ [variable]: variable.endsWith('FILE') ? file : older });
    await expect(rotateMasterKey(env, false, async () => '')).rejects.toMatchObject({ code: 'master_key_invalid' });
    await expect(rotateMasterKey(env, false, async () => older)).rejects.toMatchObject({
      code: 'master_key_unchanged',
    });

    expect(await standin(ROTATE, { env, input: `${newer}\n` })).toMatchObject({ code: 0, stderr: '' });
    expect(await opens(env, await keyOf(env))).toEqual([false, false]);
    expect([readFileSync(file, 'utf8'), holding(newer, filesIn(env.STANDIN_HOME))]).toEqual([older, []]);
    const { admin } = operatorOf({ STANDIN_HOME: env.STANDIN_HOME, STANDIN_MASTER_KEY: newer });
    expect((await admin('audit.list')).records[0]).toMatchObject({ action: 'key.rotate', outcome: 'changed' });
  },
);

test('a key in the keychain is replaced there, and stays good if the keychain refuses', async () => {
  const env = await homeWithCopy({ STANDIN_HOME: undefined, HOME: tempFolder() });
  const older = await keyOf(env);
  keychain.writable = false;
  await expect(rotateMasterKey(env, false)).rejects.toMatchObject({ code: 'master_key_unwritable' });
  const { records } = await operatorOf(env).admin('audit.list');
  expect(records[0]).toMatchObject({ action: 'key.rotate', outcome: 'failed' });

  keychain.writable = true;
  expect(await rotateMasterKey(env, false)).toMatchObject({ source: 'the OS keychain' });
  expect([...(await opens(env, older)), ...(await opens(env, await keyOf(env)))]).toEqual([false, false, true, true]);
});

test('a change that stopped half way is finished by the first use of the new key, and not undone by the old', async () => {
  const env = await homeWithCopy();
  const older = await keyOf(env);
  const newer = { ...older, bytes: randomBytes(32) };
  await addNewerKey(findHome(env), older, newer);
  await operatorOf(env).admin('status');
  await replaceMasterKey(findHome(env), newer);
  await operatorOf(env).admin('status');
  expect([...(await opens(env, older)), ...(await opens(env, newer))]).toEqual([false, false, true, true]);
});

test('kill -9 at random points leaves the vault and its copy under the old key or the new one', async () => {
  const original = await homeWithCopy();
  const [before, older] = [await contentsOf(original), await keyOf(original)];
  const attempt = async (count) => {
    const env = { STANDIN_HOME: tempFolder() };
    cpSync(original.STANDIN_HOME, env.STANDIN_HOME, { recursive: true });
    const { changes } = await killedAt(count, ROTATE, { env });
    await operatorOf(env).admin('status');
    const stored = await keyOf(env);
    const unchanged = stored.bytes.equals(older.bytes);
    const found = [await contentsOf(env), await opens(env, stored), await opens(env, older)];
    expect(found, `killed at change ${count}`).toEqual([before, [true, true], [unchanged, unchanged]]);
    return changes;
  };
  const changes = await attempt(Infinity);
  await Promise.all([1, 2, 3, 4].map(() => attempt(randomInt(changes) + 1)));
});
