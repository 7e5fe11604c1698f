import { writeFileSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { codeOf } from '../errors.ts';

/** Creates the file first, because SQLite would make it readable by everyone. */
export function openSqliteFile(file: string): DatabaseSync {
  try {
    writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return new DatabaseSync(file);
}
