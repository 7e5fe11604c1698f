import { type Kysely, sql } from 'kysely';
import type { Schema } from '../store/migrate.ts';

/** What replicas tell each other. None of it outlasts them, and none of it is in a backup. Times are the database's. */
export interface ReplicaTables {
  /** One row for each running server. */
  replicas: { name: string; seen_at: number };
  /** When each limit will have its whole burst again. */
  rate_limits: { key: string; full_at: number };
  /** `request` and `ending` are sealed, each for its own id. */
  approvals: { id: string; replica: string; held_at: number; request: string; ending: string | null };
  /** Who is asking a secret's issuer. `beat` changes for as long as the holder lives. */
  renewals: { secret: string; holder: string; beat: string };
}

export type ReplicaDb = Kysely<ReplicaTables>;

export const SECOND = 1_000_000;

/** In microseconds. One clock for all, since the replicas' own may differ. */
export const NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000000)::bigint`;

export const ago = (seconds: number) => sql<number>`${NOW} - ${seconds * SECOND}::bigint`;

export const REPLICA_SCHEMA: Schema = {
  name: 'replica',
  steps: [
    async (db) => {
      for (const table of [
        'replicas (name text primary key, seen_at bigint not null)',
        'rate_limits (key text primary key, full_at bigint not null)',
        'approvals (id text primary key, replica text not null, held_at bigint not null, request text not null, ending text)',
        'renewals (secret text primary key, holder text not null, beat text not null)',
      ])
        await sql.raw(`create table ${table}`).execute(db);
      await sql`create index approvals_pending on approvals (held_at) where ending is null`.execute(db);
    },
  ],
};

/** The servers that have given a sign of life in the last five seconds. Each gives one every second. */
export const living = (db: ReplicaDb) => db.selectFrom('replicas').select('name').where('seen_at', '>', ago(5));
