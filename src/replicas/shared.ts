import { type Home, ownFolder } from '../home.ts';
import { migrate } from '../store/migrate.ts';
import { openPostgres } from '../store/postgres.ts';
import type { Vault } from '../vault/vault.ts';
import { SharedRenewals } from './renewals.ts';
import { REPLICA_SCHEMA, type ReplicaDb, type ReplicaTables } from './schema.ts';

/** What every process on a shared database needs, be it a server or one command. */
export interface Shared {
  readonly db: ReplicaDb;
  readonly renewals: SharedRenewals;
}

export async function openShared(url: string, home: Home, vault: Vault): Promise<Shared> {
  const db = openPostgres<ReplicaTables>(url);
  try {
    await migrate(db, REPLICA_SCHEMA, { url });
  } catch (error) {
    await db.destroy();
    throw error;
  }
  return { db, renewals: new SharedRenewals(db, vault, ownFolder(home)) };
}
