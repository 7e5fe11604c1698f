import { type CreateTableBuilder, sql } from 'kysely';
import type { Schema } from './migrate.ts';

export interface VaultTables {
  /** One row. `manifest` vouches for the set of records as a whole. */
  vault: { id: number; data_key: string; manifest: string };
  /** Secrets, agents, policies, admin tokens and the CA, each a JSON document with its own MAC. */
  records: { kind: string; name: string; document: string; mac: string };
}

export interface AuditTables {
  /** `entry` and `result` are the journal's lines. The other columns repeat what queries filter by. */
  audit: {
    id: number;
    time: number;
    kind: string;
    agent: string | null;
    host: string | null;
    port: number | null;
    outcome: string;
    entry: string;
    result: string | null;
  };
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
    },
  ],
};

export const AUDIT_SCHEMA: Schema = {
  name: 'audit',
  steps: [
    async ({ schema }) => {
      await schema
        .createTable('audit')
        // SQLite's "integer" is 64 bits wide, and only that word makes the key the row's own id.
        .addColumn('id', 'integer', (column) => column.primaryKey())
        .addColumn('time', 'bigint', (column) => column.notNull())
        .addColumn('kind', 'text', (column) => column.notNull())
        .addColumn('agent', 'text')
        .addColumn('host', 'text')
        .addColumn('port', 'integer')
        .addColumn('outcome', 'text', (column) => column.notNull())
        .addColumn('entry', 'text', (column) => column.notNull())
        .addColumn('result', 'text')
        .execute();
      const sums = ['version', 'requests', 'first_at', 'last_at', 'rejected_id', 'accepted_id'];
      await sums
        .reduce(
          (table, name) => table.addColumn(name, 'bigint', (column) => column.notNull()),
          schema.createTable('secret_use').addColumn('secret', 'text').addColumn('agent', 'text') as CreateTableBuilder<
            string,
            string
          >,
        )
        .addPrimaryKeyConstraint('secret_use_key', ['secret', 'version', 'agent'])
        .execute();
      await schema.createIndex('audit_by_agent').on('audit').column('agent').execute();
      await schema.createIndex('audit_by_host').on('audit').column('host').execute();
      await schema
        .createIndex('audit_unfinished')
        .on('audit')
        .column('id')
        .where(sql.ref('result'), 'is', null)
        .execute();
    },
  ],
};
