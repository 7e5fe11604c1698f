import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Roster } from '../replicas/roster.ts';
import { exclusively } from '../store/engine.ts';
import { migrate } from '../store/migrate.ts';
import { openPlace, type Place } from '../store/place.ts';
import { AUDIT_SCHEMA } from '../store/schema.ts';
import { Categories } from './categories.ts';
import type { Counts } from './counters.ts';
import { HeadKeeper, type TrailKeys } from './head.ts';
import { type Item, LineReader } from './lines.ts';
import { type Extent, extentOf, type PruneLimits, type PrunePlan, planPrune, pruneStep } from './prune.ts';
import { type AuditRecord, parseId } from './record.ts';
import type { AuditDb } from './rows.ts';
import { type AuditFilter, feed, search } from './search.ts';
import { linesOf } from './segment.ts';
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
  readonly place: Place;
  /** Holds the journal and the anchor. */
  readonly folder: string;
  /** Without them nothing can be sealed, and records stay in the journal. */
  readonly keys: TrailKeys | undefined;
  /** What an earlier process left. */
  readonly segments: readonly string[];
}

/** Where the ids of new records start, and what they leave when divided by `WRITERS`. */
export interface Numbering {
  readonly lastId: number;
  readonly writer: number;
}

const TUNING = {
  pragmas: [
    'page_size = 16384',
    'journal_mode = WAL',
    'journal_size_limit = 67108864',
    'temp_store = MEMORY',
    'cache_size = -8192',
  ],
  patienceMs: 20_000,
};

/**
 * The queryable half of the audit trail. A server keeps it on a thread of its own. It takes one call at a time,
 * apart from `figures`.
 */
export class SqlAuditStore {
  #file: { readonly path: string; readonly inode: number } | undefined;
  #connection: AuditDb | undefined;
  #writer: TrailWriter | undefined;
  /** Only where the trail is shared. */
  #roster: Roster | undefined;

  async open({ place, folder, keys, segments }: Opening): Promise<void> {
    this.#connection ??= await openPlace(place, TUNING);
    const db = this.#connection;
    if (typeof place === 'string') this.#file = { path: place, inode: statSync(place).ino };
    await migrate(db, AUDIT_SCHEMA, place);
    if (!keys) return;
    // A vault that a restore brought to a new home is used, and yet its trail starts here.
    const restored = keys.vaultIsUsed && startsWithRestore(segments);
    const openHead = (): Promise<HeadKeeper> =>
      HeadKeeper.open(db, join(folder, 'audit.anchor'), restored ? { ...keys, vaultIsUsed: false } : keys);
    const sharing = this.#file ? undefined : await import('../replicas/roster.ts');
    const keeper = await (sharing ? exclusively(db, sharing.TURN, openHead) : openHead());
    const writer = new TrailWriter(db, keeper, new Categories(), sharing?.journalName(folder) ?? 'home');
    await writer.categories.refresh(db);
    this.#roster = sharing && new sharing.Roster(writer);
    this.#writer = writer;
    await this.#inTurn(() => writer.resume());
  }

  /** Takes in what an earlier process left. */
  async recover(segments: readonly string[]): Promise<Numbering> {
    if (!this.#writer) return { lastId: await this.#highestId(segments), writer: 0 };
    for (const segment of segments) await this.ingest(segment);
    await this.#inTurn((trail) => trail.interrupt());
    const writer = await this.attend();
    return { lastId: this.#writer.keeper.head.lastId, writer };
  }

  /** Tells the others who share the trail that this writer lives, and gives its number. */
  async attend(): Promise<number> {
    return (await this.#roster?.attend()) ?? 0;
  }

  /** Moves a journal segment into the database and deletes it. Doing so twice changes nothing. */
  async ingest(segment: string): Promise<void> {
    if (!this.#writer || !existsSync(segment)) return;
    if (this.#isDetached()) throw new Error(`${this.#file?.path} was deleted or replaced. Restart Standin.`);
    await this.#inTurn((trail) => trail.ingest(linesOf(segment)));
    rmSync(segment);
  }

  async list(filter: AuditFilter): Promise<AuditRecord[]> {
    return search(await this.#latest(), filter);
  }

  async page(filter: AuditFilter): Promise<Page> {
    const records = await this.list(filter);
    const last = records.length === filter.limit ? records.at(-1) : undefined;
    return { lines: toLines(records), cursor: (last && parseId(last.id)) ?? null };
  }

  async feed({ after, limit }: { after: number | undefined; limit: number }): Promise<Page> {
    const { records, cursor } = await feed(await this.#latest(), after, limit);
    return { lines: toLines(records), cursor };
  }

  async summary(filter: SummaryFilter): Promise<Summary> {
    return summarize(await this.#latest(), filter);
  }

  async verify(cursor: Cursor | undefined): Promise<VerifyStep> {
    const step = await this.#inTurn((trail) => verifyStep(trail, cursor));
    if (cursor || !this.#isDetached()) return step;
    const message = 'audit.db was deleted or replaced while Standin had it open. Restart Standin.';
    return { ...step, findings: [{ problem: 'deleted', message }, ...step.findings] };
  }

  async planPrune(limits: PruneLimits): Promise<PrunePlan> {
    return planPrune(await this.#latest(), limits);
  }

  pruneStep(plan: PrunePlan): Promise<boolean> {
    return this.#inTurn((trail) => pruneStep(trail, plan));
  }

  /** As of the last contact with the database, so that metrics outlast it. */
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

  async close(): Promise<void> {
    // If this fails, the others take the writer for one that crashed.
    await this.#roster?.leave().catch(() => {});
    await this.#connection?.destroy();
  }

  /** For work that writes, or that must find the rows just as the head says they are. */
  #inTurn<Result>(work: (trail: TrailWriter) => Promise<Result>): Promise<Result> {
    return this.#roster ? this.#roster.inTurn(() => work(this.#trail)) : work(this.#trail);
  }

  async #latest(): Promise<TrailWriter> {
    await this.#roster?.look();
    return this.#trail;
  }

  get #db(): AuditDb {
    if (this.#connection) return this.#connection;
    throw new Error('The audit trail is not open.');
  }

  get #trail(): TrailWriter {
    if (this.#writer) return this.#writer;
    throw new Error('The audit trail is not open.');
  }

  /** SQLite would go on writing to a file that no longer has a name. */
  #isDetached(): boolean {
    return this.#file !== undefined && statSync(this.#file.path, { throwIfNoEntry: false })?.ino !== this.#file.inode;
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
    for (const lines of linesOf(segment)) yield* lines.flatMap((line) => reader.entry(line) ?? []);
  }
}

function startsWithRestore(segments: readonly string[]): boolean {
  const [first] = entriesIn(segments);
  return first?.facts.entry.action === 'backup.restore';
}
