import { CompiledQuery, type Kysely, type RawBuilder, sql } from 'kysely';
import { isShared } from '../store/engine.ts';
import type { AuditTables } from '../store/schema.ts';

export type AuditDb = Kysely<AuditTables>;
export type Row = AuditTables['audit'];

/** Statements come in these sizes only, so that few are ever prepared. */
const ROWS_PER_STATEMENT = [256, 16, 1];
const statements = new Map<string, string>();

/** `values` holds one row after another. Building a statement costs more than running it, so each is built once. */
export async function insertRows<Table extends keyof AuditTables>(
  db: AuditDb,
  table: Table,
  columns: readonly (keyof AuditTables[Table] & string)[],
  values: readonly unknown[],
  onConflict: string,
): Promise<void> {
  let from = 0;
  for (const rows of ROWS_PER_STATEMENT) {
    for (const size = rows * columns.length; from + size <= values.length; from += size) {
      const key = `${table} ${rows} ${isShared(db)}`;
      if (!statements.has(key)) {
        const tuples = sql.join(Array(rows).fill(sql`(${sql.join(columns)})`));
        const into = sql`${sql.table(table)} (${sql.join(columns.map((column) => sql.ref(column)))})`;
        statements.set(
          key,
          sql`insert into ${into} values ${tuples} on conflict ${sql.raw(onConflict)}`.compile(db).sql,
        );
      }
      await db.executeQuery(CompiledQuery.raw(statements.get(key) as string, values.slice(from, from + size)));
    }
  }
}

/** Lists of one length, filled up with their first id, so that one statement serves them all. */
export function* idLists(ids: readonly number[]): Generator<number[]> {
  for (let from = 0; from < ids.length; from += 256) {
    const list = ids.slice(from, from + 256);
    yield list.concat(Array(256 - list.length).fill(list[0]));
  }
}

export async function readRows(db: AuditDb, ids: readonly number[]): Promise<Map<number, Row>> {
  const rows = new Map<number, Row>();
  for (const list of idLists(ids))
    for (const row of await db.selectFrom('audit').selectAll().where('id', 'in', list).execute()) rows.set(row.id, row);
  return rows;
}

/** Written out, because there can be more categories than a statement may have parameters. */
export const inCategories = (categories: readonly { readonly id: number }[]): RawBuilder<boolean> =>
  sql`category in (${sql.raw(categories.map(({ id }) => id).join() || 'null')})`;
