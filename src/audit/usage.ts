import type { AuditTables } from '../store/schema.ts';
import type { Facts, Item } from './lines.ts';
import type { Entry } from './record.ts';
import { type AuditDb, insertRows } from './rows.ts';

/** One agent's use of one version of a secret. Times are milliseconds since 1970, and zero for never. */
export type Usage = AuditTables['secret_use'];

const COLUMNS = [
  'secret',
  'version',
  'agent',
  'requests',
  'first_at',
  'last_at',
  'rejected_id',
  'accepted_id',
] as const;

const keep = (column: keyof Usage, better: '<' | '>'): string =>
  `${column} = case when excluded.${column} ${better} secret_use.${column} then excluded.${column} else secret_use.${column} end`;

const ADD = `(secret, version, agent) do update set requests = secret_use.requests + excluded.requests,
  ${keep('first_at', '<')}, ${keep('last_at', '>')}, ${keep('rejected_id', '>')}, ${keep('accepted_id', '>')}`;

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

  addTo(db: AuditDb): Promise<void> {
    const values = [...this.#rows.values()].flatMap((row) => COLUMNS.map((column) => row[column]));
    return insertRows(db, 'secret_use', COLUMNS, values, ADD);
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
