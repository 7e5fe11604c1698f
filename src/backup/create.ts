import { closeSync, fsyncSync, lstatSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { localHome, onRecord } from '../admin/local-work.ts';
import { codeOf, invalid, messageOf, type StandinError } from '../errors.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import { encryptBackup } from './archive.ts';
import { readContents } from './contents.ts';

export interface CreatedBackup {
  readonly file: string;
  readonly createdAt: string;
  /** How many records of each kind it holds. */
  readonly records: Readonly<Record<string, number>>;
}

/** The one way that secrets leave. It opens the vault's file with the master key, and asks no server for any of it. */
export async function createBackup(
  path: string,
  env: NodeJS.ProcessEnv,
  askPassphrase: () => Promise<Plaintext>,
): Promise<CreatedBackup> {
  const file = resolve(path);
  const home = localHome(env);
  // What can fail is tried before anyone types a passphrase twice.
  if (isTaken(file)) throw fileExists(file);
  await readContents(home, env);
  const passphrase = await askPassphrase();

  const backup = { ...(await readContents(home, env)), createdAt: new Date().toISOString() };
  const bytes = await encryptBackup(backup, passphrase);
  await onRecord(env, { action: 'backup.create', target: file }, () => writeNewFile(file, bytes));

  const records: Record<string, number> = {};
  for (const { kind } of backup.records) records[kind] = (records[kind] ?? 0) + 1;
  return { file, createdAt: backup.createdAt, records };
}

function isTaken(file: string): boolean {
  try {
    return lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw unwritable(file, error);
  }
}

/** Not by renaming a draft, which would replace a file. `wx` also refuses to follow a link that someone planted. */
function writeNewFile(file: string, bytes: Uint8Array): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'wx', 0o600);
    writeFileSync(descriptor, bytes);
    fsyncSync(descriptor);
  } catch (error) {
    if (descriptor !== undefined) rmSync(file, { force: true });
    throw codeOf(error) === 'EEXIST' ? fileExists(file) : unwritable(file, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function fileExists(file: string): StandinError {
  return invalid('file_exists', `${file} exists, and a backup never replaces a file.`, 'Choose another name.');
}

function unwritable(file: string, error: unknown): StandinError {
  return invalid('file_unwritable', `${file} cannot be written: ${messageOf(error)}`, 'Check the folder and its disk.');
}
