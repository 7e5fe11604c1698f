import { type Kysely, sql } from 'kysely';
import { invalid } from '../errors.ts';
import { living, type ReplicaDb } from '../replicas/schema.ts';
import { consistently, exclusively, hasTable } from '../store/engine.ts';
import { migrate } from '../store/migrate.ts';
import type { Place } from '../store/place.ts';
import { VAULT_SCHEMA, type VaultTables } from '../store/schema.ts';
import { withVaultAt } from '../vault/files.ts';

const ROWS_PER_STATEMENT = 200;

export function requireRightToCreate(place: Place): Promise<void> {
  return withVaultAt(place, async (db) => {
    const query = sql<{ may: boolean | null }>`select has_schema_privilege(current_schema(), 'create') as may`;
    if ((await query.execute(db)).rows[0]?.may) return;
    throw invalid(
      'database_unusable',
      "Standin's role may not create tables in the shared database.",
      'Give Standin a database of its own, owned by its role. Nothing was changed.',
    );
  });
}

export function requireNoReplicas(place: Place): Promise<void> {
  return withVaultAt(place, async (db) => {
    const running = (await hasTable(db, 'replicas')) ? await living(db as unknown as ReplicaDb).execute() : [];
    if (running.length === 0) return;
    throw invalid(
      'server_running',
      `Replicas are running on the shared database (${running.length}), and would refuse a vault that replaces theirs.`,
      'Stop them all, restore, and start them again. Nothing was changed.',
    );
  });
}

/** Replaces one vault's rows with another's, as they are and in one transaction. The two may be on different engines. */
export async function copyVault(from: Place, to: Place): Promise<void> {
  const read = async (db: Kysely<VaultTables>) => ({
    header: await db.selectFrom('vault').selectAll().execute(),
    records: await db.selectFrom('records').selectAll().execute(),
  });
  const { header, records } = await withVaultAt(from, (db) => consistently(db, read));
  await withVaultAt(to, async (database) => {
    await migrate(database, VAULT_SCHEMA, to);
    await exclusively(database, 'vault', async (db) => {
      for (const table of ['vault', 'records', 'commits'] as const) await db.deleteFrom(table).execute();
      for (const row of header) await db.insertInto('vault').values(row).execute();
      for (let at = 0; at < records.length; at += ROWS_PER_STATEMENT)
        await db
          .insertInto('records')
          .values(records.slice(at, at + ROWS_PER_STATEMENT))
          .execute();
    });
  });
}
