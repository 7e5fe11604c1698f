import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { invalid, messageOf } from '../errors.ts';
import { type Home, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { KEY_BYTES } from './cipher.ts';
import { addToKeychain, readKeychain, replaceInKeychain } from './keychain.ts';

export interface MasterKey {
  readonly bytes: Buffer;
  /** Where it came from, in words. */
  readonly source: string;
}

const KEYCHAIN = 'the OS keychain';

/** A key is made only for a vault that does not exist yet: a new key would open none of an old vault's secrets. */
export async function obtainMasterKey(home: Home, env: NodeJS.ProcessEnv, vaultIsNew: boolean): Promise<MasterKey> {
  if (home.databaseUrl !== undefined && !keyVariable(env)) {
    throw invalid(
      'master_key_missing',
      'Replicas need one master key between them, so with STANDIN_DATABASE_URL it must come from the environment.',
      'Give each the same STANDIN_MASTER_KEY or STANDIN_MASTER_KEY_FILE. For a new key, run: openssl rand -base64 32',
    );
  }
  const key = await findMasterKey(home, env);
  if (key) return key;
  if (vaultIsNew) return createMasterKey(home);
  throw invalid(
    'master_key_missing',
    `The vault in ${home.folder} exists, but its master key is not in the environment${home.mayUseKeychain ? ', an unlocked keychain' : ''} or ${home.keyFile}.`,
    'Put the key back, or set STANDIN_MASTER_KEY or STANDIN_MASTER_KEY_FILE. Nothing was changed.',
  );
}

async function findMasterKey(home: Home, env: NodeJS.ProcessEnv): Promise<MasterKey | undefined> {
  if (env.STANDIN_MASTER_KEY !== undefined && env.STANDIN_MASTER_KEY_FILE !== undefined) {
    throw invalid(
      'master_key_invalid',
      'STANDIN_MASTER_KEY and STANDIN_MASTER_KEY_FILE are both set.',
      'Unset one of them.',
    );
  }
  if (env.STANDIN_MASTER_KEY !== undefined) return decodeMasterKey(env.STANDIN_MASTER_KEY, 'STANDIN_MASTER_KEY');
  if (env.STANDIN_MASTER_KEY_FILE !== undefined) return readKeyFile(env.STANDIN_MASTER_KEY_FILE);
  if (existsSync(home.keyFile)) return readKeyFile(home.keyFile);
  const stored = home.mayUseKeychain ? await readKeychain(home.folder) : undefined;
  return stored === undefined ? undefined : decodeMasterKey(stored, KEYCHAIN);
}

async function createMasterKey(home: Home): Promise<MasterKey> {
  const bytes = randomBytes(KEY_BYTES);
  if (home.mayUseKeychain && (await addToKeychain(home.folder, bytes.toString('base64'))))
    return { bytes, source: KEYCHAIN };
  makePrivateFolder(dirname(home.keyFile));
  writeKeyFile(home, bytes);
  return { bytes, source: home.keyFile };
}

/** The variable that supplies the key, if one does. Standin never writes to where such a key is kept. */
export const keyVariable = (env: NodeJS.ProcessEnv): string | undefined =>
  ['STANDIN_MASTER_KEY', 'STANDIN_MASTER_KEY_FILE'].find((name) => env[name] !== undefined);

/** Puts a key in the place of the one that Standin keeps in `key.source`, in one step. */
export async function replaceMasterKey(home: Home, key: MasterKey): Promise<void> {
  if (key.source !== KEYCHAIN) return writeKeyFile(home, key.bytes);
  if (!(await replaceInKeychain(home.folder, key.bytes.toString('base64'))))
    throw new Error('the keychain did not give it back');
}

function writeKeyFile(home: Home, bytes: Buffer): void {
  writeFileAtomically(home.keyFile, `${bytes.toString('base64')}\n`);
}

function readKeyFile(file: string): MasterKey {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw invalid(
      'master_key_missing',
      `The master key cannot be read: ${messageOf(error)}`,
      'Check the path and its permissions.',
    );
  }
  return decodeMasterKey(text, file);
}

export function decodeMasterKey(text: string, source: string): MasterKey {
  if (/^[\w+/-]{43}=?$/.test(text.trim())) return { bytes: Buffer.from(text.trim(), 'base64'), source };
  throw invalid(
    'master_key_invalid',
    `The master key in ${source} is not 32 bytes in base64.`,
    'For a new key, run: openssl rand -base64 32',
  );
}
