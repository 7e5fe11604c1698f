import { Kysely, SqliteDialect, type SqliteStatement } from 'kysely';
import { LRUCache } from 'lru-cache';
import { openSqliteFile } from './sqlite-file.ts';

const MAX_CACHED_STATEMENTS = 64;

/** Everything above this file speaks Kysely, and stores only text and integers, which PostgreSQL takes as they are. */
export function openSqlite<Tables>(file: string, pragmas: readonly string[]): Kysely<Tables> {
  const connection = openSqliteFile(file);
  for (const pragma of ['busy_timeout = 5000', 'synchronous = FULL', ...pragmas]) connection.exec(`PRAGMA ${pragma}`);
  const statements = new LRUCache<string, SqliteStatement>({ max: MAX_CACHED_STATEMENTS });
  const prepare = (sql: string): SqliteStatement => {
    // On a full disk SQLite rolls back by itself, and the error of a second rollback would hide the cause.
    if (sql === 'rollback' && !connection.inTransaction) return prepare('select 1');
    const statement = statements.get(sql) ?? (connection.prepare(sql) as unknown as SqliteStatement);
    statements.set(sql, statement);
    return statement;
  };
  return new Kysely<Tables>({
    dialect: new SqliteDialect({ database: { prepare, close: () => connection.close() } }),
    // libsql does not reset a statement that failed.
    log: (event) => void (event.level === 'error' && statements.clear()),
  });
}
