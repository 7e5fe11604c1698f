import { type Kysely, PostgresAdapter, sql } from 'kysely';

/** Whether other processes write to it too. A SQLite file has one writer: the holder of its home's lock. */
export const isShared = <Tables>(db: Kysely<Tables>): boolean => db.getExecutor().adapter instanceof PostgresAdapter;

type Work<Tables, Result> = (transaction: Kysely<Tables>) => Promise<Result>;

/** One transaction, beside which no process runs another of the same name. The lock ends with it, or with its connection. */
export function exclusively<Tables, Result>(
  db: Kysely<Tables>,
  name: string,
  work: Work<Tables, Result>,
): Promise<Result> {
  const locked: Work<Tables, Result> = async (transaction) => {
    if (isShared(db))
      await sql`select pg_advisory_xact_lock(hashtextextended(${`standin ${name}`}, 0))`.execute(transaction);
    return work(transaction);
  };
  if (db.isTransaction) return locked(db);
  // Under a stricter default, the transaction would see the database as it was before the wait for the lock.
  return (isShared(db) ? db.transaction().setIsolationLevel('read committed') : db.transaction()).execute(locked);
}

/** Reads that all see the database as of one moment. */
export function consistently<Tables, Result>(db: Kysely<Tables>, work: Work<Tables, Result>): Promise<Result> {
  if (db.isTransaction) return work(db);
  return (isShared(db) ? db.transaction().setIsolationLevel('repeatable read') : db.transaction()).execute(work);
}

export async function hasTable<Tables>(db: Kysely<Tables>, table: string): Promise<boolean> {
  // PostgreSQL's own list has the tables of every schema, and another program's may bear the same name.
  const query = isShared(db)
    ? sql`select 1 from pg_tables where tablename = ${table} and schemaname = current_schema()`
    : sql`select 1 from sqlite_master where type = 'table' and name = ${table}`;
  return (await query.execute(db)).rows.length > 0;
}
