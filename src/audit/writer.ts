import type { Batch } from './batch.ts';
import type { Categories } from './categories.ts';
import { compare, contentsOf, idsOf, type LinkRow } from './chain.ts';
import { Counters } from './counters.ts';
import { type Head, type HeadKeeper, openIds, type Writer, withScars } from './head.ts';
import { Intake } from './intake.ts';
import { type Item, LineReader } from './lines.ts';
import { Posting } from './posting.ts';
import type { ResultLine } from './record.ts';
import { type AuditDb, readRows } from './rows.ts';
import { HostNames } from './totals.ts';

const NEW_WRITER: Writer = { lastId: 0, open: contentsOf([]) };

/** Turns one journal's lines into rows, links and sums. A record is sealed once, when it has its outcome. */
export class TrailWriter {
  readonly counters = new Counters();
  /** As they were journaled. Reading them back to seal them would vouch for an edit made meanwhile. */
  open: ReadonlyMap<number, Item> = new Map();
  #openDigest = NEW_WRITER.open.digest;
  readonly #hostNames: HostNames;
  /** With none of these alive, a full collection has V8 forget their shapes, and discard the code compiled for them. */
  readonly #exemplars = new Map<string, object>();

  constructor(
    readonly db: AuditDb,
    readonly keeper: HeadKeeper,
    readonly categories: Categories,
    /** Of the journal. */
    readonly name: string,
  ) {
    this.#hostNames = new HostNames(categories);
  }

  get own(): Writer {
    return this.keeper.head.writers[this.name] ?? NEW_WRITER;
  }

  /** The records that await their outcome, here or at another replica. */
  async underWay(): Promise<Item[]> {
    const others = openIds(this.keeper.head).filter((id) => !this.open.has(id));
    const reader = new LineReader();
    return [
      ...this.open.values(),
      ...[...(await readRows(this.db, others)).values()].flatMap((row) => reader.stored(row) ?? []),
    ];
  }

  /** Takes over the records that an earlier process left open, or a commit whose answer was lost. */
  async resume(): Promise<void> {
    const { head } = this.keeper;
    if (this.own.open.digest === this.#openDigest) return;
    const { findings, whole } = compare(this.own.open, await readRows(this.db, idsOf(this.own.open)));
    const reader = new LineReader();
    const open = new Map(whole.flatMap((row) => reader.stored(row) ?? []).map((item) => [item.id, item]));
    if (findings.length > 0) await this.#write(withScars(head, findings), { fresh: [], updated: [], open });
    this.open = open;
    this.#openDigest = this.own.open.digest;
  }

  async ingest(segment: Iterable<readonly string[]>): Promise<void> {
    const intake = new Intake(this.open, this.own.lastId);
    this.#exemplars.set('intake', intake);
    const batches = intake.batches(segment);
    try {
      const first = batches.next();
      if (!first.done) await this.#write(this.keeper.head, first.value, batches);
    } finally {
      batches.return(undefined);
    }
    this.keeper.anchor();
  }

  /** Ends the records whose process is gone. */
  async interrupt(): Promise<void> {
    const reader = new LineReader();
    const open = new Map(this.open);
    const updated = [...open.values()].filter(({ result }) => result === null).map((item) => ({ ...item }));
    for (const item of updated) {
      const reason = 'Standin stopped before the outcome was written.';
      reader.finish(item, JSON.stringify({ of: item.id, outcome: 'interrupted', reason } satisfies ResultLine));
      if (item.facts.entry.kind === 'admin') open.set(item.id, item);
      else open.delete(item.id);
    }
    if (updated.length > 0) await this.#write(this.keeper.head, { fresh: [], updated, open });
    this.keeper.anchor();
  }

  /** A lane's links above `after`, up to `last`. They are as stored, and not yet known to be authentic. */
  linksOf(lane: string, after: number, last: number, limit: number): Promise<LinkRow[]> {
    const links = this.db.selectFrom('audit_links').selectAll();
    const range = links.where('lane', '=', lane).where('number', '>', after).where('number', '<=', last);
    return range.orderBy('number').limit(limit).execute();
  }

  /** All of the batches, which share their open records, or none. */
  async #write(head: Head, first: Batch, more: Iterable<Batch> = []): Promise<void> {
    const { keeper, categories } = this;
    let posting!: Posting;
    await keeper.advance(this.db, async (db) => {
      posting = new Posting(db, head, { sealer: keeper.sealer, categories, hostNames: this.#hostNames });
      await posting.add(first);
      for (const batch of more) await posting.add(batch);
      await categories.save(db);
      const lastId = Math.max(posting.lastId, this.own.lastId);
      const own = { ...this.own, lastId, open: contentsOf([...first.open.values()]) };
      const writers = { ...head.writers, [this.name]: own };
      return { ...head, ...(await posting.finish()), lastId: Math.max(head.lastId, lastId), writers };
    });
    this.#exemplars.set('posting', posting).set('batch', first);
    categories.saved();
    this.open = first.open;
    this.#openDigest = this.own.open.digest;
    this.counters.absorb(posting.counters);
  }
}
