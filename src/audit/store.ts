import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { migrate } from '../store/migrate.ts';
import { AUDIT_SCHEMA } from '../store/schema.ts';
import { openSqlite } from '../store/sqlite.ts';
import { Categories } from './categories.ts';
import type { Counts } from './counters.ts';
import { HeadKeeper, type TrailKeys } from './head.ts';
import { type Item, LineReader } from './lines.ts';
import { type Extent, extentOf, type PruneLimits, type PrunePlan, planPrune, pruneStep } from './prune.ts';
import { type AuditRecord, parseId, WRITER } from './record.ts';
import type { AuditDb } from './rows.ts';
import { type AuditFilter, feed, search } from './search.ts';
import { type Summary, type SummaryFilter, summarize } from './summary.ts';
import type { Usage } from './usage.ts';
import { type Cursor, type VerifyStep, verifyStep } from './verify.ts';
import { TrailWriter } from './writer.ts';

/** Records as JSON Lines. One string crosses between threads far faster than their objects would. */
export interface Page {
  readonly lines: string;
  /** What to ask for next, or null at the end. */
  readonly cursor: number | null;
}

export interface Opening {
  /** Without them nothing can be sealed, and records stay in the journal. */
  readonly keys: TrailKeys | undefined;
  /** What an earlier process left. */
  readonly segments: readonly string[];
}

/** The queryable half of the audit trail. A server keeps it on a thread of its own. It takes one call at a time. */
export class SqlAuditStore {
  readonly #file: string;
  readonly #inode: number;
  readonly #db: AuditDb;
  #writer: TrailWriter | undefined;

  constructor(file: string) {
    this.#file = file;
    this.#db = openSqlite(file, [
      'page_size = 16384',
      'journal_mode = WAL',
      'journal_size_limit = 67108864',
      'temp_store = MEMORY',
      'cache_size = -8192',
    ]);
    this.#inode = statSync(file).ino;
  }

  async open({ keys, segments }: Opening): Promise<void> {
    await migrate(this.#db, AUDIT_SCHEMA, this.#file);
    if (!keys) return;
    // A vault that a restore brought to a new home is used, and yet its trail starts here.
    const restored = keys.vaultIsUsed && startsWithRestore(segments);
    const anchor = join(dirname(this.#file), 'audit.anchor');
    const keeper = await HeadKeeper.open(this.#db, anchor, WRITER, restored ? { ...keys, vaultIsUsed: false } : keys);
    const writer = new TrailWriter(this.#db, keeper, new Categories());
    await writer.categories.refresh(this.#db);
    await writer.resume();
    this.#writer = writer;
  }

  /** Takes in what an earlier process left, and gives the highest id in use. */
  async recover(segments: readonly string[]): Promise<number> {
    if (!this.#writer) return this.#highestId(segments);
    for (const segment of segments) await this.ingest(segment);
    await this.#writer.interrupt();
    return this.#writer.keeper.head.lastId;
  }

  /** Moves a journal segment into the database and deletes it. Doing so twice changes nothing. */
  async ingest(segment: string): Promise<void> {
    if (!this.#writer || !existsSync(segment)) return;
    if (this.#isDetached()) throw new Error(`${this.#file} was deleted or replaced. Restart Standin.`);
    await this.#writer.ingest(readFileSync(segment, 'utf8'));
    rmSync(segment);
  }

  list(filter: AuditFilter): Promise<AuditRecord[]> {
    return search(this.#trail, filter);
  }

  async page(filter: AuditFilter): Promise<Page> {
    const records = await this.list(filter);
    const last = records.length === filter.limit ? records.at(-1) : undefined;
    return { lines: toLines(records), cursor: (last && parseId(last.id)) ?? null };
  }

  async feed({ after, limit }: { after: number | undefined; limit: number }): Promise<Page> {
    const { records, cursor } = await feed(this.#trail, after, limit);
    return { lines: toLines(records), cursor };
  }

  summary(filter: SummaryFilter): Promise<Summary> {
    return summarize(this.#trail, filter);
  }

  async verify(cursor: Cursor | undefined): Promise<VerifyStep> {
    const step = await verifyStep(this.#trail, cursor);
    if (cursor || !this.#isDetached()) return step;
    const message = 'audit.db was deleted or replaced while Standin had it open. Restart Standin.';
    return { ...step, findings: [{ problem: 'deleted', message }, ...step.findings] };
  }

  planPrune(limits: PruneLimits): Promise<PrunePlan> {
    return planPrune(this.#trail, limits);
  }

  pruneStep(plan: PrunePlan): Promise<boolean> {
    return pruneStep(this.#trail, plan);
  }

  async figures(): Promise<Extent & { readonly counts: Counts }> {
    return { ...extentOf(this.#trail), counts: this.#trail.counters.read() };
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

  get #trail(): TrailWriter {
    if (this.#writer) return this.#writer;
    throw new Error('The audit trail is not open.');
  }

  /** SQLite would go on writing to a file that no longer has a name. */
  #isDetached(): boolean {
    return statSync(this.#file, { throwIfNoEntry: false })?.ino !== this.#inode;
  }

  async #highestId(segments: readonly string[]): Promise<number> {
    const newest = this.#db.selectFrom('audit').select('id').orderBy('id', 'desc').limit(1);
    let highest = (await newest.executeTakeFirst())?.id ?? 0;
    for (const { id } of entriesIn(segments)) highest = Math.max(highest, id);
    return highest;
  }
}

/** Every method, so that a thread can stand in for the class. */
export type AuditStore = Pick<SqlAuditStore, keyof SqlAuditStore>;

const toLines = (records: readonly AuditRecord[]): string =>
  records.map((record) => `${JSON.stringify(record)}\n`).join('');

function* entriesIn(segments: readonly string[]): Generator<Item> {
  for (const segment of segments) {
    const reader = new LineReader();
    for (const line of readFileSync(segment, 'utf8').split('\n')) {
      const item = reader.entry(line);
      if (item) yield item;
    }
  }
}

function startsWithRestore(segments: readonly string[]): boolean {
  const [first] = entriesIn(segments);
  return first?.facts.entry.action === 'backup.restore';
}
