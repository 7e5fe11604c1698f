import { sql } from 'kysely';
import { isShared } from '../store/engine.ts';
import type { AuditTables } from '../store/schema.ts';
import type { CategoryFilter } from './categories.ts';
import { idsOf } from './chain.ts';
import { parseJson } from './lines.ts';
import { type AuditRecord, type EntryLine, type ResultLine, toRecord } from './record.ts';
import { inCategories, type Row, readRows } from './rows.ts';
import type { TrailWriter } from './writer.ts';

export interface AuditFilter extends CategoryFilter {
  readonly host?: string | undefined;
  /** Milliseconds since 1970. `until` is the first that is left out. */
  readonly since?: number | undefined;
  readonly until?: number | undefined;
  readonly ids?: readonly number[] | undefined;
  /** Records come newest first, or oldest first when `after` is given. */
  readonly before?: number | undefined;
  readonly after?: number | undefined;
  readonly limit: number;
}

export async function search({ db, categories, keeper }: TrailWriter, filter: AuditFilter): Promise<AuditRecord[]> {
  const { host, since, until, ids, before, after, limit, ...wanted } = filter;
  const narrowed = host !== undefined || Object.values(wanted).some((value) => value !== undefined);
  // Left to itself, SQLite walks the whole table for its order once the list of categories is long.
  const index = host === undefined ? 'audit_by_category' : 'audit_by_host';
  const hint = sql.raw(narrowed && ids === undefined && !isShared(db) ? `indexed by ${index}` : '');
  let query = db.selectFrom(sql<AuditTables['audit']>`(select * from audit ${hint})`.as('found')).select('id');
  if (narrowed) {
    await categories.refresh(db);
    query = query.where(inCategories(categories.matching(wanted)));
  }
  if (host !== undefined) query = query.where('host', '=', host);
  if (wanted.port !== undefined) query = query.where('port', '=', wanted.port);
  if (ids !== undefined) query = query.where('id', 'in', ids);
  if (since !== undefined) query = query.where('time', '>=', since);
  if (until !== undefined) query = query.where('time', '<', until);
  // An id is its time in microseconds, or up to `lead` more, which lets the key stand in for an index on time.
  const above = Math.max(after ?? 0, (since ?? 0) * 1000 - 1);
  const below = Math.min(before ?? Infinity, (until ?? Infinity) * 1000 + keeper.head.lead, Number.MAX_SAFE_INTEGER);
  const order = after === undefined ? 'desc' : 'asc';
  const found = await query.where('id', '>', above).where('id', '<', below).orderBy('id', order).limit(limit).execute();
  return recordsAt(
    db,
    found.map(({ id }) => id),
  );
}

export interface Feed {
  readonly records: AuditRecord[];
  /** The last link that was read. */
  readonly cursor: number;
}

/** Records in the order in which they were sealed: each comes once, with its outcome, however late that was. */
export async function feed({ db, keeper }: TrailWriter, after: number | undefined, limit: number): Promise<Feed> {
  const { head, sealer } = keeper;
  if (after === undefined) return { records: [], cursor: head.links };
  // A cursor beyond the end is from a trail that is gone, and must not hide the start of this one.
  let cursor = after > head.links ? 0 : after;
  const links = db.selectFrom('audit_links').selectAll();
  const next = links.where('number', '>', cursor).where('number', '<=', head.links).orderBy('number');
  const ids: number[] = [];
  for (const row of await next.limit(200).execute()) {
    if (ids.length >= limit) break;
    const link = sealer.read(row);
    if (link) ids.push(...idsOf(link));
    cursor = row.number;
  }
  return { records: await recordsAt(db, ids), cursor };
}

async function recordsAt(db: TrailWriter['db'], ids: readonly number[]): Promise<AuditRecord[]> {
  const rows = await readRows(db, ids);
  return ids.flatMap((id) => rows.get(id) ?? []).map(recordOf);
}

/** A row that someone has ruined must not keep the others from being read. */
function recordOf({ id, entry, result }: Row): AuditRecord {
  const line = parseJson<EntryLine>(entry);
  const ending = result === null ? undefined : parseJson<ResultLine>(result);
  try {
    if (line && (result === null || ending)) return toRecord({ ...line, id }, ending);
  } catch {
    // Valid JSON, but not a record.
  }
  const reason = 'This record was changed outside Standin. Run: standin audit verify';
  const unreadable = { of: id, outcome: 'interrupted', code: 'record_unreadable', reason } as const;
  return toRecord({ id, time: Math.floor(id / 1000), kind: 'request' }, unreadable);
}
