import { randomBytes } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { findHome } from '../../src/home.ts';
import { obtainMasterKey } from '../../src/vault/master-key.ts';
import { tempFile, tempFolder } from '../support/fixtures.ts';

/** The developer's own keychain must stay out of it. */
const keychain = vi.hoisted(() => ({ entries: new Map(), available: true }));
vi.mock('../../src/vault/keychain.ts', () => ({
  readKeychain: async (account) => (keychain.available ? keychain.entries.get(account) : undefined),
  addToKeychain: async (account, text) => keychain.available && Boolean(keychain.entries.set(account, text)),
}));
beforeEach(() => void Object.assign(keychain, { entries: new Map(), available: true }));

const obtain = (env, vaultIsNew = true) => obtainMasterKey(findHome(env), env, vaultIsNew);
const bytes = randomBytes(32);

test('a new key goes to the keychain and to no file, and a locked keychain does not get the vault a new one', async () => {
  const env = { HOME: tempFolder() };
  const key = await obtain(env);
  expect(await obtain(env, false)).toEqual({ bytes: key.bytes, source: 'the OS keychain' });
  keychain.available = false;
  await expect(obtain(env, false)).rejects.toMatchObject({ code: 'master_key_missing' });
  expect(existsSync(findHome(env).keyFile)).toBe(false);
});

test('without a keychain, the key goes to a private file apart from the data', async () => {
  keychain.available = false;
  const env = { HOME: tempFolder() };
  const key = await obtain(env);
  expect(key.source.startsWith(findHome(env).folder)).toBe(false);
  expect(statSync(key.source).mode & 0o777).toBe(0o600);
  keychain.available = true;
  expect(await obtain(env, false)).toEqual(key);
});

test('STANDIN_HOME keeps the key in that folder', async () => {
  const STANDIN_HOME = tempFolder();
  expect((await obtain({ STANDIN_HOME })).source).toBe(join(STANDIN_HOME, 'master.key'));
  expect(keychain.entries.size).toBe(0);
});

test('a key from the environment, or the file it names, is used and not stored', async () => {
  const STANDIN_HOME = tempFolder();
  const file = tempFile('key', `\ufeff${bytes.toString('base64')}\r\n`);
  expect((await obtain({ STANDIN_HOME, STANDIN_MASTER_KEY: bytes.toString('base64') })).bytes).toEqual(bytes);
  expect((await obtain({ STANDIN_HOME, STANDIN_MASTER_KEY_FILE: file })).bytes).toEqual(bytes);
  expect(existsSync(join(STANDIN_HOME, 'master.key'))).toBe(false);
});

test.each([
  ['an empty key', { STANDIN_MASTER_KEY: '' }, 'master_key_invalid'],
  ['a key in hex', { STANDIN_MASTER_KEY: bytes.toString('hex') }, 'master_key_invalid'],
  ['a short key', { STANDIN_MASTER_KEY: bytes.toString('base64', 1) }, 'master_key_invalid'],
  ['a missing file', { STANDIN_MASTER_KEY_FILE: '/no/such/file' }, 'master_key_missing'],
  ['two sources', { STANDIN_MASTER_KEY: bytes.toString('base64'), STANDIN_MASTER_KEY_FILE: 'x' }, 'master_key_invalid'],
])('%s is an error, never a reason to make a key', async (_, env, code) => {
  await expect(obtain({ STANDIN_HOME: tempFolder(), ...env })).rejects.toMatchObject({ code });
});
