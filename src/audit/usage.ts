import { type Kysely, sql } from 'kysely';
import type { AuditTables } from '../store/schema.ts';
import type { Facts, Item } from './lines.ts';
import type { Entry } from './record.ts';

/** One agent's use of one version of a secret. Times are milliseconds since 1970, and zero for never. */
export type Usage = AuditTables['secret_use'];

/** Sums up a journal segment, so that "who used this key" never has to read the whole trail. */
export class UsageTally {
  readonly #rows = new Map<string, Usage>();

  sent({ entry, result }: Facts, items: readonly Item[]): void {
    if (result?.unsent) return;
    for (const row of this.#rowsOf(entry, items)) {
      row.requests += items.length;
      for (const { time } of items) {
        row.first_at = Math.min(row.first_at, time);
        row.last_at = Math.max(row.last_at, time);
      }
    }
  }

  /** Only a 401 says that the key itself is bad. A 403 is as often about one resource. */
  answered({ entry, result }: Facts, items: readonly Item[]): void {
    const status = result?.outcome === 'forwarded' ? result.status : undefined;
    if (status === undefined || (status >= 400 && status !== 401)) return;
    const column = status === 401 ? 'rejected_id' : 'accepted_id';
    for (const row of this.#rowsOf(entry, items)) for (const { id } of items) row[column] = Math.max(row[column], id);
  }

  async addTo(db: Kysely<AuditTables>): Promise<void> {
    const keep = (column: keyof Usage, better: '<' | '>') => {
      const [old, given] = [sql.ref(`secret_use.${column}`), sql.ref(`excluded.${column}`)];
      return sql<number>`case when ${given} ${sql.raw(better)} ${old} then ${given} else ${old} end`;
    };
    for (const row of this.#rows.values()) {
      await db
        .insertInto('secret_use')
        .values(row)
        .onConflict((conflict) =>
          conflict.columns(['secret', 'version', 'agent']).doUpdateSet({
            requests: sql`secret_use.requests + excluded.requests`,
            first_at: keep('first_at', '<'),
            last_at: keep('last_at', '>'),
            rejected_id: keep('rejected_id', '>'),
            accepted_id: keep('accepted_id', '>'),
          }),
        )
        .execute();
    }
  }

  #rowsOf({ uses = [], agent = '' }: Entry, items: readonly Item[]): Usage[] {
    const { time } = items[0] as Item;
    const rows: Usage[] = [];
    for (const { secret, version } of uses) {
      const key = `${secret} ${version} ${agent}`;
      let row = this.#rows.get(key);
      if (!row) {
        row = { secret, version, agent, requests: 0, first_at: time, last_at: time, rejected_id: 0, accepted_id: 0 };
        this.#rows.set(key, row);
      }
      if (!rows.includes(row)) rows.push(row);
    }
    return rows;
  }
}
