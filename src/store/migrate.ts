import { chmodSync, renameSync, rmSync } from 'node:fs';
import { type Kysely, sql } from 'kysely';
import { invalid } from '../errors.ts';
import { exclusively, hasTable } from './engine.ts';
import type { Place } from './place.ts';

export type Migration = (db: Kysely<unknown>) => Promise<void>;

/** The migrations of one group of tables. Its version is the number of steps applied. */
export interface Schema {
  readonly name: string;
  readonly steps: readonly Migration[];
}

interface VersionTable {
  schema_versions: { name: string; version: number };
}

/** Reads only. Throws for a schema that a newer Standin wrote. */
export async function storedVersion<Tables>(database: Kysely<Tables>, schema: Schema): Promise<number> {
  const db = database as unknown as Kysely<VersionTable>;
  if (!(await hasTable(db, 'schema_versions'))) return 0;
  const row = await db
    .selectFrom('schema_versions')
    .select('version')
    .where('name', '=', schema.name)
    .executeTakeFirst();
  const version = row?.version ?? 0;
  if (version <= schema.steps.length) return version;
  throw invalid(
    'newer_schema',
    `The ${schema.name} database has format ${version}, and this Standin knows formats up to ${schema.steps.length}.`,
    'Upgrade Standin. Nothing was changed.',
  );
}

/** Each step commits together with its version number, after a copy of a SQLite file is kept beside it. */
export async function migrate<Tables>(database: Kysely<Tables>, schema: Schema, place: Place): Promise<void> {
  const db = database as unknown as Kysely<VersionTable>;
  const from = await storedVersion(db, schema);
  for (const [version, step] of [...schema.steps.entries()].slice(from)) {
    if (from > 0 && typeof place === 'string') await keepCopy(db, `${place}.format-${version}.bak`);
    await exclusively(db, 'migration', async (transaction) => {
      // Another replica may have got here first.
      if ((await storedVersion(transaction, schema)) > version) return;
      await transaction.schema
        .createTable('schema_versions')
        .ifNotExists()
        .addColumn('name', 'text', (column) => column.primaryKey())
        .addColumn('version', 'integer', (column) => column.notNull())
        .execute();
      await step(transaction as unknown as Kysely<unknown>);
      await transaction
        .insertInto('schema_versions')
        .values({ name: schema.name, version: version + 1 })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ version: version + 1 }))
        .execute();
    });
  }
}

async function keepCopy(db: Kysely<VersionTable>, copy: string): Promise<void> {
  const draft = `${copy}.tmp`;
  rmSync(draft, { force: true });
  await sql`VACUUM INTO ${draft}`.execute(db);
  chmodSync(draft, 0o600);
  renameSync(draft, copy);
}
