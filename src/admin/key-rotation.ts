import { randomBytes } from 'node:crypto';
import { invalid, messageOf } from '../errors.ts';
import type { Home } from '../home.ts';
import { KEY_BYTES } from '../vault/cipher.ts';
import { requireVault, vaultPlace, withKeyLock, withVaultAt } from '../vault/files.ts';
import { addNewerKey, dropOlderKey, sortCopies } from '../vault/key-change.ts';
import {
  decodeMasterKey,
  keyVariable,
  type MasterKey,
  obtainMasterKey,
  replaceMasterKey,
} from '../vault/master-key.ts';
import { Records } from '../vault/records.ts';
import { localHome, onRecord } from './local-work.ts';

export interface KeyRotation {
  readonly dryRun: boolean;
  /** Where the key is kept. */
  readonly source: string;
  /** The variable that supplies the key, if the operator keeps it. */
  readonly variable: string | undefined;
  /** Kept copies of the vault that change key with it. */
  readonly copies: readonly string[];
  /** Those that are damaged or under some other key, and stay as they are. */
  readonly foreign: readonly string[];
}

/** A running server holds only the data key, which stays the same, so it is not disturbed. */
export async function rotateMasterKey(
  env: NodeJS.ProcessEnv,
  dryRun: boolean,
  askKey: () => Promise<string>,
): Promise<KeyRotation> {
  const home = localHome(env);
  await requireVault(home);
  const variable = keyVariable(env);
  const rotate = async (): Promise<KeyRotation> => {
    const older = await obtainMasterKey(home, env, false);
    await withVaultAt(vaultPlace(home), (db) => Records.unlock(db, older));
    const rotation = { dryRun, source: older.source, variable, ...(await sortCopies(home, older)) };
    if (dryRun) return rotation;

    const newer = variable ? supplied(await askKey(), older) : { bytes: randomBytes(KEY_BYTES), source: older.source };
    const change = async (): Promise<void> => {
      await addNewerKey(home, older, newer);
      if (!variable) await store(home, newer);
      await dropOlderKey(home, newer);
      // The key lock is one home's. A command on another machine may have put its own key in this one's place.
      await withVaultAt(vaultPlace(home), (db) => Records.unlock(db, newer));
    };
    const envAfter = { ...env, STANDIN_MASTER_KEY: newer.bytes.toString('base64'), STANDIN_MASTER_KEY_FILE: undefined };
    await onRecord(env, { action: 'key.rotate', target: `the master key in ${older.source}` }, change, envAfter);
    return rotation;
  };
  return dryRun ? rotate() : withKeyLock(home, rotate);
}

function supplied(text: string, older: MasterKey): MasterKey {
  const key = decodeMasterKey(text, 'the input');
  if (!key.bytes.equals(older.bytes)) return key;
  throw invalid('master_key_unchanged', 'That is the key in use.', 'For a new key, run: openssl rand -base64 32');
}

async function store(home: Home, key: MasterKey): Promise<void> {
  try {
    await replaceMasterKey(home, key);
  } catch (error) {
    throw invalid(
      'master_key_unwritable',
      `The new master key could not be stored in ${key.source}: ${messageOf(error)}`,
      'The key that is there still opens the vault. Make it writable, and try again.',
    );
  }
}
