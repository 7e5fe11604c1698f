import { join } from 'node:path';
import { messageOf, type Problem } from '../errors.ts';
import { type Home, ownFolder } from '../home.ts';
import type { Log } from '../log.ts';
import type { Redactor } from '../redact/redactor.ts';
import { placeOf } from '../store/place.ts';
import { Turnstile } from '../turnstile.ts';
import type { TrailKeys } from './head.ts';
import { Journal, type Written } from './journal.ts';
import { LineWriter } from './line-writer.ts';
import { promptly } from './promptly.ts';
import { type AuditRecord, type Entry, type Result, WRITERS } from './record.ts';
import { RefusalMeter } from './refusal-meter.ts';
import type { AuditFilter } from './search.ts';
import type { AuditStore } from './store.ts';
import type { Usage } from './usage.ts';

const INGEST_EVERY_MS = 1000;
/** Twice the calls that can be under way, which are the oldest here. */
const MAX_UNWRITTEN = 65_536;

/** The audit trail: the journal first, then rows. */
export class Audit {
  readonly #journal: Journal;
  readonly #store: AuditStore;
  readonly #lines: LineWriter;
  readonly #log: Log;
  readonly #refusals = new RefusalMeter();
  readonly #oneAtATime = new Turnstile(1);
  #timer: NodeJS.Timeout | undefined;
  #lastId = 0;
  /** Outcomes that a full disk did not take. Without them their records would stay in flight until a restart. */
  readonly #unwritten: string[] = [];
  #writer = 0;
  #isTicking = false;

  private constructor(journal: Journal, store: AuditStore, redactor: Redactor, log: Log) {
    this.#journal = journal;
    this.#store = store;
    this.#lines = new LineWriter(redactor);
    this.#log = log;
  }

  /** Without `keys`, as when the vault does not open, records stay in the journal until the next opening. */
  static async open(home: Home, store: AuditStore, redactor: Redactor, log: Log, keys?: TrailKeys): Promise<Audit> {
    const folder = ownFolder(home);
    const audit = new Audit(new Journal(join(folder, 'journal')), store, redactor, log);
    try {
      const segments = audit.#journal.finished.splice(0);
      await store.open({ place: placeOf(home, 'audit.db'), folder, keys, segments });
      ({ lastId: audit.#lastId, writer: audit.#writer } = await store.recover(segments));
    } catch (error) {
      await audit.close().catch(() => {});
      throw error;
    }
    const tick = (): Promise<void> => audit.#tick(home.databaseUrl !== undefined).catch((error) => audit.#warn(error));
    audit.#timer = setInterval(tick, INGEST_EVERY_MS).unref();
    return audit;
  }

  /** Nothing may be done for the entry until `written` is called without an error. */
  begin(entry: Entry, written?: Written): number {
    const time = Date.now();
    const id = this.#nextId(time);
    this.#journal.append(this.#lines.entry(id, time, entry), written);
    return id;
  }

  end(id: number, result: Result, written?: Written): void {
    this.#appendResult(this.#lines.result(id, result), written);
  }

  /** A reader ignores a result that it has had, or whose entry it lacks. */
  #appendResult(line: string, written?: Written): void {
    this.#journal.append(line, (error) => {
      if (error && this.#unwritten.length < MAX_UNWRITTEN) this.#unwritten.push(line);
      written?.(error);
    });
  }

  /** Writes what is waiting now, rather than at the end of this turn of the event loop. */
  flush(): void {
    this.#journal.flush();
  }

  writable(): boolean {
    return this.#journal.writable();
  }

  /** Records a refusal, or only counts it if its source is flooding. */
  refuse(entry: Entry, { status, code, message, fix }: Problem, written: Written): number {
    if (!this.#refusals.admit(entry, code)) {
      setImmediate(written);
      return this.#nextId(Date.now());
    }
    const id = this.begin(entry);
    this.end(id, { outcome: 'refused', status, code, reason: message, fix }, written);
    this.#log.info({ agent: entry.agent, host: entry.host, code }, message);
    return id;
  }

  /** Sees every record written before the call. */
  async list(filter: AuditFilter): Promise<AuditRecord[]> {
    await this.#catchUp();
    return this.ask((store) => store.list(filter));
  }

  /** Asks the store, in turn with ingestion. It sees what was written up to a second ago, or up to `settle`. */
  ask<Answer>(question: (store: AuditStore) => Promise<Answer>): Promise<Answer> {
    return this.#oneAtATime.run('', () => question(this.#store));
  }

  /** Moves the journal into the database if it can. What is there can be read either way. */
  async settle(): Promise<void> {
    await this.#catchUp().catch((error) => this.#warn(error));
  }

  /** They leave out the backlog. The store has them in memory, so they need no turn behind a call that hangs. */
  async figures(): ReturnType<AuditStore['figures']> {
    await promptly(this.settle()).catch(() => {});
    return this.#store.figures();
  }

  /** Journal segments that the database has not taken yet. */
  get backlog(): number {
    return this.#journal.finished.length;
  }

  /** Of one secret, or of all. A change must not fail for want of its figures, so a backlog is only left out. */
  async usage(secret?: string): Promise<Usage[]> {
    await this.settle();
    return this.ask((store) => store.usage(secret));
  }

  /** For a secret that is removed, so that another of its name starts at nothing. Its records stay. */
  async forgetUsage(secret: string): Promise<void> {
    await this.#catchUp();
    await this.ask((store) => store.forgetUsage(secret));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#summarize();
    this.#journal.close();
    await this.#ingest().catch((error) => this.#warn(error));
    await this.ask((store) => store.close());
  }

  async #tick(isShared: boolean): Promise<void> {
    this.#finishSegment();
    // A database that does not answer takes longer than a tick to say so, and ticks must not pile up behind it.
    if (this.#isTicking) return;
    this.#isTicking = true;
    try {
      await this.#ingest();
      // Not once it is closing, when the writer may have left already.
      if (isShared && this.#timer) this.#writer = await this.ask((store) => store.attend());
    } finally {
      this.#isTicking = false;
    }
  }

  /** Microseconds, and always rising, so that ids sort records even when the clock steps back. */
  #nextId(time: number): number {
    this.#lastId = Math.ceil(Math.max(this.#lastId + 1 - this.#writer, time * 1000) / WRITERS) * WRITERS + this.#writer;
    return this.#lastId;
  }

  #summarize(): void {
    for (const line of this.#unwritten.splice(0)) this.#appendResult(line);
    for (const { agent, source, counts } of this.#refusals.drain()) {
      for (const [code, count] of counts) {
        const reason = `${count} more refusals came too fast to be recorded one by one.`;
        this.end(this.begin({ kind: 'summary', agent, source, count }), { outcome: 'refused', code, reason });
      }
    }
  }

  #finishSegment(): void {
    this.#summarize();
    this.#journal.rotate();
  }

  async #catchUp(): Promise<void> {
    this.#finishSegment();
    await this.#ingest();
  }

  /** In order, one at a time. A segment that fails stays on disk and is tried again. */
  #ingest(): Promise<void> {
    return this.ask(async (store) => {
      for (const segment of [...this.#journal.finished]) {
        await store.ingest(segment);
        this.#journal.finished.shift();
      }
    });
  }

  #warn(error: unknown): void {
    this.#log.error(
      `Audit records are waiting in the journal, because the database did not take them: ${messageOf(error)}`,
    );
  }
}
