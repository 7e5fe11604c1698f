import type { SQLInputValue, StatementSync } from 'node:sqlite';
import { Kysely, SqliteDialect, type SqliteStatement } from 'kysely';
import { LRUCache } from 'lru-cache';
import { openSqliteFile } from './sqlite-file.ts';

const MAX_CACHED_STATEMENTS = 64;

/** Everything above this file speaks Kysely, and stores only text and integers, which PostgreSQL takes as they are. */
export function openSqlite<Tables>(file: string, pragmas: readonly string[]): Kysely<Tables> {
  const connection = openSqliteFile(file);
  for (const pragma of ['busy_timeout = 5000', 'synchronous = FULL', ...pragmas]) connection.exec(`PRAGMA ${pragma}`);
  const statements = new LRUCache<string, SqliteStatement>({
    max: MAX_CACHED_STATEMENTS,
    memoMethod: (sql) => forKysely(connection.prepare(sql)),
  });
  // On a full disk SQLite rolls back by itself, and the error of a second rollback would hide the cause.
  const prepare = (sql: string): SqliteStatement =>
    statements.memo(sql === 'rollback' && !connection.isTransaction ? 'select 1' : sql);
  return new Kysely<Tables>({ dialect: new SqliteDialect({ database: { prepare, close: () => connection.close() } }) });
}

const forKysely = (statement: StatementSync): SqliteStatement => ({
  reader: statement.columns().length > 0,
  all: (values) => statement.all(...(values as SQLInputValue[])),
  run: (values) => statement.run(...(values as SQLInputValue[])),
  iterate: (values) => statement.iterate(...(values as SQLInputValue[])),
});
