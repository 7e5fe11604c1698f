import { openSqliteFile } from './sqlite-file.ts';

const SQLITE_BUSY = 5;

export interface Lock {
  release(): void;
}

/**
 * One process at a time owns a home. The lock is SQLite's, on an empty file: the kernel drops it when the process
 * dies, so `kill -9` leaves nothing stale.
 */
export const tryLock = (file: string): Lock | undefined =>
  attempt(file, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');

/** Any number of processes can hold this at once, and while one does, `tryLock` fails. */
export const tryShare = (file: string): Lock | undefined => attempt(file, 'BEGIN; SELECT count(*) FROM sqlite_master');

function attempt(file: string, statements: string): Lock | undefined {
  const connection = openSqliteFile(file);
  try {
    connection.exec(statements);
  } catch (error) {
    connection.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
  return {
    release() {
      connection.exec('COMMIT');
      connection.close();
    },
  };
}
