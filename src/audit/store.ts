import { existsSync, readFileSync, rmSync } from 'node:fs';
import { CompiledQuery, type Kysely } from 'kysely';
import { migrate } from '../store/migrate.ts';
import { AUDIT_SCHEMA, type AuditTables } from '../store/schema.ts';
import { openSqlite } from '../store/sqlite.ts';
import { type AuditRecord, type EntryLine, type ResultLine, toRecord } from './record.ts';
import { type Usage, UsageTally } from './usage.ts';

type Row = AuditTables['audit'];

const COLUMNS = ['id', 'time', 'kind', 'agent', 'host', 'port', 'outcome', 'entry', 'result'] as const;
const ROWS_PER_INSERT = 128;

export interface AuditFilter {
  readonly agent?: string | undefined;
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  readonly outcome?: string | undefined;
  /** Milliseconds since 1970. */
  readonly since?: number | undefined;
  readonly ids?: readonly number[] | undefined;
  /** Records come newest first, or oldest first when `after` is given. */
  readonly before?: number | undefined;
  readonly after?: number | undefined;
  readonly limit: number;
}

/** The queryable half of the audit trail. A server keeps it on a thread of its own. */
export interface AuditStore {
  /** Takes in what an earlier process left, and gives the highest id in use. */
  recover(segments: readonly string[]): Promise<number>;
  /** Moves a journal segment into the database and deletes it. Doing so twice changes nothing. */
  ingest(segment: string): Promise<void>;
  list(filter: AuditFilter): Promise<AuditRecord[]>;
  usage(secret: string | undefined): Promise<Usage[]>;
  forgetUsage(secret: string): Promise<void>;
  close(): Promise<void>;
}

export class SqlAuditStore implements AuditStore {
  readonly #file: string;
  readonly #db: Kysely<AuditTables>;
  readonly #insertSql = new Map<number, string>();

  constructor(file: string) {
    this.#file = file;
    this.#db = openSqlite(file, ['journal_mode = WAL']);
  }

  async recover(segments: readonly string[]): Promise<number> {
    await migrate(this.#db, AUDIT_SCHEMA, this.#file);
    for (const segment of segments) await this.ingest(segment);
    const result = JSON.stringify({
      outcome: 'interrupted',
      reason: 'Standin stopped before the outcome was written.',
    });
    await this.#db.updateTable('audit').set({ outcome: 'interrupted', result }).where('result', 'is', null).execute();
    const newest = await this.#db.selectFrom('audit').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
    return newest?.id ?? 0;
  }

  async ingest(segment: string): Promise<void> {
    if (!existsSync(segment)) return;
    const tally = new UsageTally();
    const { rows, lateResults } = readSegment(readFileSync(segment, 'utf8'), tally);
    await this.#db.transaction().execute(async (db) => {
      for (let from = 0; from < rows.length; from += ROWS_PER_INSERT) {
        const { numAffectedRows } = await db.executeQuery(this.#insert(rows.slice(from, from + ROWS_PER_INSERT)));
        // An earlier process took this segment in, and died before it could delete it.
        if (numAffectedRows === 0n) return;
      }
      for (const [{ of, outcome, status }, result] of lateResults) {
        const row = await db
          .updateTable('audit')
          .set({ outcome, result })
          .where('id', '=', of)
          .returning('entry')
          .executeTakeFirst();
        if (row && outcome === 'forwarded') tally.answered(JSON.parse(row.entry), status);
      }
      await tally.addTo(db);
    });
    rmSync(segment);
  }

  async list({ agent, host, port, outcome, since, ids, before, after, limit }: AuditFilter): Promise<AuditRecord[]> {
    let query = this.#db.selectFrom('audit').select(['entry', 'result']);
    if (agent !== undefined) query = query.where('agent', '=', agent);
    if (host !== undefined) query = query.where('host', '=', host);
    if (port !== undefined) query = query.where('port', '=', port);
    if (outcome !== undefined) query = query.where('outcome', '=', outcome);
    // An id is never below its time in microseconds, which lets the key stand in for an index on time.
    if (since !== undefined) query = query.where('id', '>=', since * 1000).where('time', '>=', since);
    if (ids !== undefined) query = query.where('id', 'in', ids);
    if (before !== undefined) query = query.where('id', '<', before);
    if (after !== undefined) query = query.where('id', '>', after);
    const rows = await query
      .orderBy('id', after === undefined ? 'desc' : 'asc')
      .limit(limit)
      .execute();
    return rows.map(({ entry, result }) =>
      toRecord(JSON.parse(entry), result === null ? undefined : JSON.parse(result)),
    );
  }

  usage(secret: string | undefined): Promise<Usage[]> {
    const all = this.#db.selectFrom('secret_use').selectAll().orderBy('agent');
    return (secret === undefined ? all : all.where('secret', '=', secret)).execute();
  }

  async forgetUsage(secret: string): Promise<void> {
    await this.#db.deleteFrom('secret_use').where('secret', '=', secret).execute();
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }

  /** Building the statement costs more than running it, so it is built once for each number of rows. */
  #insert(rows: readonly Row[]): CompiledQuery {
    let sql = this.#insertSql.get(rows.length);
    if (sql === undefined) {
      const shape = Object.fromEntries(COLUMNS.map((column) => [column, 0])) as unknown as Row;
      const insert = this.#db.insertInto('audit').values(rows.map(() => shape));
      sql = insert.onConflict((conflict) => conflict.doNothing()).compile().sql;
      this.#insertSql.set(rows.length, sql);
    }
    const values: unknown[] = [];
    for (const row of rows) for (const column of COLUMNS) values.push(row[column]);
    return CompiledQuery.raw(sql, values);
  }
}

/** `lateResults` are those of entries in earlier segments. */
function readSegment(text: string, tally: UsageTally): { rows: Row[]; lateResults: [ResultLine, string][] } {
  const rows: Row[] = [];
  const lateResults: [ResultLine, string][] = [];
  const unfinished = new Map<number, [Row, EntryLine]>();
  for (const line of text.split('\n')) {
    const item = parseLine(line);
    if (!item) continue;
    if (!('of' in item)) {
      const { id, time, kind, agent = null, host = null, port = null } = item;
      const row = { id, time, kind, agent, host, port, outcome: 'in_flight', entry: line, result: null };
      rows.push(row);
      unfinished.set(id, [row, item]);
      continue;
    }
    const [row, entry] = unfinished.get(item.of) ?? [];
    if (row && entry) {
      row.outcome = item.outcome;
      row.result = line;
      unfinished.delete(item.of);
      if (!item.unsent) tally.sent(entry);
      if (item.outcome === 'forwarded') tally.answered(entry, item.status);
    } else lateResults.push([item, line]);
  }
  for (const [, entry] of unfinished.values()) tally.sent(entry);
  return { rows, lateResults };
}

/** A full disk or a crash can leave half a line. Its writer was told that it failed, so nothing was sent for it. */
function parseLine(line: string): EntryLine | ResultLine | undefined {
  try {
    return line === '' ? undefined : JSON.parse(line);
  } catch {
    return undefined;
  }
}
