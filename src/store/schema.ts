import { type ColumnDefinitionBuilder, type CreateTableBuilder, sql } from 'kysely';
import { isShared } from './engine.ts';
import type { Schema } from './migrate.ts';

export interface VaultTables {
  /** One row. `manifest` vouches for the set of records as a whole. */
  vault: { id: number; data_key: string; manifest: string };
  /** Secrets, agents, policies, admin tokens and the CA, each a JSON document with its own MAC. */
  records: { kind: string; name: string; document: string; mac: string };
  /** Which records each of the latest commits touched, so that a replica reads only those. */
  commits: { revision: number; entry: string };
}

export interface AuditTables {
  /** `entry` and `result` are the journal's lines. `link` seals them, and the other columns follow from them. */
  audit: {
    id: number;
    time: number;
    category: number;
    host: string | null;
    port: number | null;
    link: number | null;
    entry: string;
    result: string | null;
  };
  /** The combinations of agent, outcome, secrets and so on that records have. */
  audit_categories: { id: number; definition: string };
  /** The chain, and its head, which is one row. */
  audit_links: { number: number; lane: string; body: string; mac: string };
  audit_head: { id: number; envelope: string };
  /** How many records began in the `span` milliseconds from `start`. */
  audit_totals: { span: number; start: number; category: number; host: string; count: number };
  /** Sums that follow from `audit`. The two ids are those of the last records with such an answer. */
  secret_use: {
    secret: string;
    version: number;
    agent: string;
    requests: number;
    first_at: number;
    last_at: number;
    rejected_id: number;
    accepted_id: number;
  };
}

export const VAULT_SCHEMA: Schema = {
  name: 'vault',
  steps: [
    async ({ schema }) => {
      await schema
        .createTable('vault')
        .addColumn('id', 'integer', (column) => column.primaryKey())
        .addColumn('data_key', 'text', (column) => column.notNull())
        .addColumn('manifest', 'text', (column) => column.notNull())
        .execute();
      await schema
        .createTable('records')
        .addColumn('kind', 'text', (column) => column.notNull())
        .addColumn('name', 'text', (column) => column.notNull())
        .addColumn('document', 'text', (column) => column.notNull())
        .addColumn('mac', 'text', (column) => column.notNull())
        .addPrimaryKeyConstraint('records_key', ['kind', 'name'])
        .execute();
      await schema
        .createTable('commits')
        .addColumn('revision', 'bigint', (column) => column.primaryKey())
        .addColumn('entry', 'text', (column) => column.notNull())
        .execute();
    },
  ],
};

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

export const AUDIT_SCHEMA: Schema = {
  name: 'audit',
  steps: [
    async (db) => {
      const { schema } = db;
      const isSqlite = !isShared(db);
      await schema
        .createTable('audit')
        // SQLite's "integer" is 64 bits wide, and only that word makes the key the row's own id.
        .addColumn('id', isSqlite ? 'integer' : 'bigint', (column) => column.primaryKey())
        .addColumn('time', 'bigint', required)
        .addColumn('category', 'bigint', required)
        .addColumn('host', 'text')
        .addColumn('port', 'integer')
        .addColumn('link', 'bigint')
        .addColumn('entry', 'text', required)
        .addColumn('result', 'text')
        .execute();
      // SQLite ends every index with the row's id, so each gives its records in order.
      const order = isSqlite ? [] : ['id'];
      await schema
        .createIndex('audit_by_category')
        .on('audit')
        .columns(['category', ...order])
        .execute();
      await schema
        .createIndex('audit_by_host')
        .on('audit')
        .columns(['host', 'category', ...order])
        .execute();

      const create = (name: string, key: string[], columns: Record<string, 'text' | 'bigint'>) =>
        Object.entries(columns)
          .reduce(
            (table, [column, type]) => table.addColumn(column, type, required),
            schema.createTable(name) as CreateTableBuilder<string, string>,
          )
          .addPrimaryKeyConstraint(`${name}_key`, key);
      const [text, integer] = ['text', 'bigint'] as const;
      await create('audit_categories', ['id'], { id: integer, definition: text }).execute();
      await create('audit_head', ['id'], { id: integer, envelope: text }).execute();
      const link = { number: integer, lane: text, body: text, mac: text };
      await create('audit_links', ['number'], link).execute();
      await schema.createIndex('audit_links_by_lane').on('audit_links').columns(['lane', 'number']).execute();
      const bucket = { span: integer, start: integer, category: integer, host: text };
      await create('audit_totals', Object.keys(bucket), { ...bucket, count: integer })
        .modifyEnd(sql.raw(isSqlite ? 'without rowid' : ''))
        .execute();
      const user = { secret: text, version: integer, agent: text };
      const sums = {
        requests: integer,
        first_at: integer,
        last_at: integer,
        rejected_id: integer,
        accepted_id: integer,
      };
      await create('secret_use', Object.keys(user), { ...user, ...sums }).execute();
    },
  ],
};
