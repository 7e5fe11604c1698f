import { randomBytes, randomInt } from 'node:crypto';
import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decryptBackup } from '../../src/backup/archive.ts';
import { restoreBackup } from '../../src/backup/restore.ts';
import { findHome } from '../../src/home.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { ageFile, backupOf, contentsOf, homeWith, PASSPHRASE } from '../support/backups.ts';
import { standin } from '../support/cli.ts';
import { killedAt } from '../support/crashes.ts';
import { newMasterKey, tempFolder } from '../support/fixtures.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { filesIn } from '../support/traces.ts';

const open = (bytes) => decryptBackup(bytes, new Plaintext(PASSPHRASE));

async function restore(file, env) {
  const backup = await open(readFileSync(file));
  return restoreBackup({ home: findHome(env), env, redactor: new Redactor(), backup, source: file, dryRun: false });
}

test('a restore shows what it would do, and does nothing without --no-dry-run', async () => {
  const [file, env] = [await backupOf(await homeWith('saved')), await homeWith('present')];
  const before = filesIn(env.STANDIN_HOME);
  const nowhere = { STANDIN_HOME: join(tempFolder(), 'new') };
  const [over, into] = await Promise.all(
    [env, nowhere].map((env) => standin(['backup', 'restore', file], { env, input: PASSPHRASE })),
  );
  expect(over.stdout).toMatch(/replace +authority.*remove +secret +present\nadd +secret +saved.*--no-dry-run/s);
  expect(into.stdout).toMatch(/add +secret +saved/);
  expect(filesIn(env.STANDIN_HOME)).toEqual(before);
  expect(existsSync(nowhere.STANDIN_HOME)).toBe(false);
});

test('a restore over a vault is audited, and keeps a way back', async () => {
  const [saved, env] = [await homeWith('saved'), await homeWith('present')];
  const before = await contentsOf(env);
  const { previous } = await restore(await backupOf(saved), env);
  expect(await contentsOf(env)).toEqual(await contentsOf(saved));
  const { records } = await operatorOf(env).admin('audit.list');
  expect(records.map(({ action, outcome }) => `${action} ${outcome}`).sort()).toEqual([
    'backup.restore changed',
    'secret.connect changed',
  ]);
  renameSync(previous, join(env.STANDIN_HOME, 'vault.db'));
  expect(await contentsOf(env)).toEqual(before);
});

test.each([
  ['whose master key is lost', (home) => rmSync(join(home, 'master.key'))],
  ['whose master key is wrong', (home) => writeFileSync(join(home, 'master.key'), newMasterKey())],
  ['whose file is ruined', (home) => writeFileSync(join(home, 'vault.db'), randomBytes(8192))],
])('a restore recovers a vault %s, and keeps what was left of it', async (_, ruin) => {
  const env = await homeWith('acme');
  const [file, before] = [await backupOf(env), await contentsOf(env)];
  ruin(env.STANDIN_HOME);
  const remains = readFileSync(join(env.STANDIN_HOME, 'vault.db'));
  const { unreadable, previous } = await restore(file, env);
  expect(unreadable).toBeDefined();
  expect(await contentsOf(env)).toEqual(before);
  expect(readFileSync(previous).equals(remains)).toBe(true);
});

test('kinds and fields that this version does not know survive a restore and the next backup', async () => {
  const more = (records) => [
    ...records.map(({ kind, document }) => ({ kind, document: { ...document, later: [1, { a: null }] } })),
    { kind: 'webhook', document: { name: 'ops', url: 'https://a.test' } },
  ];
  const [saved, env] = [await homeWith('acme'), { STANDIN_HOME: tempFolder() }];
  await restore(await backupOf(saved, (backup) => ({ ...backup, records: more(backup.records) })), env);
  expect((await contentsOf(env)).records).toEqual(more((await contentsOf(saved)).records));
});

test('a restore under a running server is refused', async () => {
  const { env } = await startStandin();
  const before = await contentsOf(env);
  await expect(restore(await backupOf(await homeWith('acme')), env)).rejects.toMatchObject({ code: 'server_running' });
  expect(await contentsOf(env)).toEqual(before);
});

test('a backup that is cut short, extended or altered anywhere is refused', async () => {
  const padded = (backup) => ({ ...backup, padding: 'x'.repeat(70_000) });
  const bytes = readFileSync(await backupOf(await homeWith('acme'), padded));
  const payload = bytes.indexOf('\n', bytes.indexOf('\n--- ') + 1) + 1;
  const endOfFirstChunk = payload + 16 + 65_536 + 16;
  const places = [...Array(payload + 20).keys(), endOfFirstChunk - 1, endOfFirstChunk, bytes.length - 1];
  const flipped = (at) => Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);
  const spoiled = [
    Buffer.concat([bytes, Buffer.of(0)]),
    ...places.flatMap((at) => [bytes.subarray(0, at), flipped(at)]),
  ];
  const codes = new Set();
  for (const copy of spoiled) codes.add(await open(copy).catch(({ code }) => code));
  expect([...codes].sort()).toEqual(['backup_damaged', 'not_a_backup', 'passphrase_wrong']);
});

test('a backup that is refused changes nothing', async () => {
  const [saved, env] = [await homeWith('saved'), await homeWith('present')];
  const before = filesIn(env.STANDIN_HOME);
  const edited = (fields) => backupOf(saved, (backup) => ({ ...backup, ...fields }));
  for (const [file, code] of [
    [await edited({ version: 2, records: 'elsewhere' }), 'newer_backup'],
    [await edited({ schema: 1000 }), 'newer_backup'],
    [await edited({ records: undefined }), 'backup_damaged'],
    [await edited({ dataKey: randomBytes(32).toString('base64') }), 'backup_damaged'],
    [await ageFile('a letter'), 'not_a_backup'],
  ])
    await expect(restore(file, env)).rejects.toMatchObject({ code });

  const command = ['backup', 'restore', await backupOf(saved), '--no-dry-run', '--json'];
  const { code, stderr } = await standin(command, { env, input: 'passphrase' });
  expect([code, JSON.parse(stderr).error.code]).toEqual([1, 'passphrase_wrong']);
  expect(filesIn(env.STANDIN_HOME)).toEqual(before);
});

test('kill -9 at random points in a restore leaves the old vault or the new one, whole', async () => {
  const [saved, present] = [await homeWith('saved'), await homeWith('present')];
  const states = [await contentsOf(present), await contentsOf(saved)];
  const file = await backupOf(saved);
  const attempt = async (count) => {
    const env = { STANDIN_HOME: tempFolder(), TMPDIR: tempFolder() };
    cpSync(present.STANDIN_HOME, env.STANDIN_HOME, { recursive: true });
    const { changes } = await killedAt(count, ['backup', 'restore', file, '--no-dry-run'], { env, input: PASSPHRASE });
    expect(states, `killed at change ${count}`).toContainEqual(await contentsOf(env));
    await restore(file, env);
    expect(await contentsOf(env)).toEqual(states[1]);
    return changes;
  };
  const changes = await attempt(Infinity);
  await Promise.all([1, 2, 3, 4].map(() => attempt(randomInt(changes) + 1)));
});
