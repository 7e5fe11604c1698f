import { codeOf } from '../errors.ts';
import { openSqliteFile } from './sqlite-file.ts';

export interface Lock {
  release(): void;
}

/**
 * One process at a time owns a home. The lock is SQLite's, on an empty file: the kernel drops it when the process
 * dies, so `kill -9` leaves nothing stale.
 */
export function tryLock(file: string): Lock | undefined {
  const connection = openSqliteFile(file);
  try {
    connection.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    connection.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
  return {
    release() {
      connection.exec('COMMIT');
      connection.close();
    },
  };
}
