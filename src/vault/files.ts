import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Kysely } from 'kysely';
import { codeOf, invalid, messageOf, StandinError } from '../errors.ts';
import { type Home, makePrivateFolder, ownFolder } from '../home.ts';
import { hasTable } from '../store/engine.ts';
import { tryLock } from '../store/lock.ts';
import { nameOf, openPlace, type Place, placeOf } from '../store/place.ts';
import type { VaultTables } from '../store/schema.ts';

export const vaultFile = (home: Home): string => join(home.folder, 'vault.db');

/** In a shell that lacks the URL, a revocation would succeed on a vault that no replica reads. */
export function vaultPlace(home: Home): Place {
  const replicaFolder = ownFolder({ ...home, databaseUrl: '' });
  if (home.databaseUrl !== undefined || !existsSync(replicaFolder)) return placeOf(home, 'vault.db');
  throw invalid(
    'database_url_missing',
    `${home.folder} has been used with a shared database, and STANDIN_DATABASE_URL is not set.`,
    `Set it. To use SQLite in this home again, move ${replicaFolder} away. Nothing was changed.`,
  );
}

export const openVaultAt = (place: Place): Promise<Kysely<VaultTables>> =>
  openPlace(place, { pragmas: ['secure_delete = ON'] });

export async function hasVault(home: Home): Promise<boolean> {
  const place = vaultPlace(home);
  return typeof place === 'string' ? existsSync(place) : withVaultAt(place, (db) => hasTable(db, 'vault'));
}

export async function requireVault(home: Home): Promise<void> {
  if (await hasVault(home)) return;
  throw home.databaseUrl === undefined
    ? invalid('vault_missing', `There is no vault in ${home.folder}.`, 'Check STANDIN_HOME.')
    : invalid('vault_missing', 'There is no vault in the shared database.', 'Check STANDIN_DATABASE_URL.');
}

/** For work on a vault from outside the process that has it open. */
export async function withVaultAt<Result>(
  place: Place,
  work: (db: Kysely<VaultTables>) => Promise<Result>,
): Promise<Result> {
  let db: Kysely<VaultTables> | undefined;
  try {
    db = await openVaultAt(place);
    return await work(db);
  } catch (error) {
    throw asUnreadable(error, place);
  } finally {
    await db?.destroy();
  }
}

/** Puts a fault of SQLite's in the operator's terms, and gives any other back. */
export function asUnreadable(error: unknown, place: Place): unknown {
  if (codeOf(error) !== 'ERR_SQLITE_ERROR') return error;
  const message = `${nameOf(place)} cannot be used: ${messageOf(error)}`;
  return invalid('vault_unreadable', message, 'Check the disk, or restore the file from a copy.');
}

/** The copies of the vault that migrations and restores have kept. */
export const keptCopies = (home: Home): string[] => filesMatching(home, /^vault\.db\..+\.bak$/);

function filesMatching(home: Home, name: RegExp): string[] {
  if (!existsSync(home.folder)) return [];
  return readdirSync(home.folder).flatMap((entry) => (name.test(entry) ? join(home.folder, entry) : []));
}

/**
 * One command at a time replaces the vault or its master key. The home's lock will not do, since a server holds that.
 * Drafts that a crash left behind are removed first: they are copies of the vault, under the key of their day.
 */
export async function withKeyLock<Result>(home: Home, work: () => Promise<Result>): Promise<Result> {
  makePrivateFolder(home.folder);
  const lock = tryLock(join(home.folder, 'key.lock'));
  if (!lock) {
    const message = `Another command is restoring the vault in ${home.folder}, or changing its master key.`;
    throw new StandinError(503, 'home_busy', message, 'Try again when it has ended.');
  }
  try {
    for (const draft of filesMatching(home, /^vault\.db\..+\.tmp$/)) rmSync(draft, { recursive: true, force: true });
    return await work();
  } finally {
    lock.release();
  }
}
