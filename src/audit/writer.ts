import { type Batch, COLUMNS, categoryOf, leadOf, readBatch, rowValues, sortBatch } from './batch.ts';
import type { Categories } from './categories.ts';
import { compare, contentsOf, idsOf, type LinkRow, RECORDS_PER_LINK, START } from './chain.ts';
import { Counters } from './counters.ts';
import { type Head, type HeadKeeper, openIds, type Writer, withScars } from './head.ts';
import { type Item, LineReader } from './lines.ts';
import type { ResultLine } from './record.ts';
import { type AuditDb, insertRows, readRows } from './rows.ts';
import { Totals } from './totals.ts';
import { UsageTally } from './usage.ts';

const LINK_COLUMNS = ['number', 'lane', 'body', 'mac'] as const;
/** Or a link planted at the next number would stop the trail. */
const REPLACE_LINK = '(number) do update set lane = excluded.lane, body = excluded.body, mac = excluded.mac';

export const NEW_WRITER: Writer = { lastId: 0, open: contentsOf([]) };

/** With no server running, a command such as `key rotate` begins its record in one opening and ends it in the next. */
const LOCAL_WORK_MS = 60 * 60 * 1000;

/** Turns one journal's lines into rows, links and sums. A record is sealed once, when it has its outcome. */
export class TrailWriter {
  readonly counters = new Counters();
  /** As they were journaled. Reading them back to seal them would vouch for an edit made meanwhile. */
  open: ReadonlyMap<number, Item> = new Map();
  #openDigest = NEW_WRITER.open.digest;
  readonly #totals = new Totals();

  constructor(
    readonly db: AuditDb,
    readonly keeper: HeadKeeper,
    readonly categories: Categories,
    /** Of the journal. */
    readonly name: string,
  ) {}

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
    if (findings.length > 0) await this.#write({ fresh: [], updated: [], open }, withScars(head, findings));
    this.open = open;
    this.#openDigest = this.own.open.digest;
  }

  async ingest(text: string): Promise<void> {
    const { fresh, updated, open } = readBatch(text, this.open, this.own.lastId);
    for (const item of open.values()) {
      if (item.result === null || item.time > Date.now() - LOCAL_WORK_MS) continue;
      open.delete(item.id);
      updated.push({ ...item });
    }
    if (fresh.length + updated.length > 0) await this.#write({ fresh, updated, open }, this.keeper.head);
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
    if (updated.length > 0) await this.#write({ fresh: [], updated, open }, this.keeper.head);
    this.keeper.anchor();
  }

  /** A lane's links above `after`, up to `last`. They are as stored, and not yet known to be authentic. */
  linksOf(lane: string, after: number, last: number, limit: number): Promise<LinkRow[]> {
    const links = this.db.selectFrom('audit_links').selectAll();
    const range = links.where('lane', '=', lane).where('number', '>', after).where('number', '<=', last);
    return range.orderBy('number').limit(limit).execute();
  }

  async #write(batch: Batch, head: Head): Promise<void> {
    const { fresh, updated, open } = batch;
    const sorted = sortBatch(batch, this.categories);
    const { links, ...chain } = this.#seal(sorted.lanes, head);
    const values = rowValues(fresh, sorted);
    const lead = leadOf(fresh, head.lead);
    const changes = updated.map((item) => ({ ...item, category: categoryOf(item, sorted) }));
    const usage = new UsageTally();
    for (const { facts, sent } of sorted.groups.values()) if (sent.length > 0) usage.sent(facts, sent);
    const groups = [...sorted.groups.values()].filter(({ items }) => items.length > 0);
    for (const { facts, items } of groups) usage.answered(facts, items);

    await this.categories.save(this.db);
    const own = { ...this.own, lastId: fresh.at(-1)?.id ?? this.own.lastId, open: contentsOf([...open.values()]) };
    const reach = { links: head.links + links.length, lastId: Math.max(head.lastId, own.lastId), lead };
    const next = { ...head, ...reach, ...chain, writers: { ...head.writers, [this.name]: own } };
    await this.keeper.commit(this.db, next, async (db) => {
      await insertRows(db, 'audit', COLUMNS, values, 'do nothing');
      for (const { id, category, link, result } of changes)
        await db.updateTable('audit').set({ category, link, result }).where('id', '=', id).execute();
      const linkValues = links.flatMap((link) => LINK_COLUMNS.map((column) => link[column]));
      await insertRows(db, 'audit_links', LINK_COLUMNS, linkValues, REPLACE_LINK);
      await usage.addTo(db);
      await this.#totals.add(db, groups, this.categories);
    });
    this.open = open;
    this.#openDigest = own.open.digest;
    for (const group of groups) this.counters.add(group);
  }

  #seal(byLane: Map<string, Item[]>, head: Head): { links: LinkRow[]; lanes: Head['lanes'] } {
    const lanes = { ...head.lanes };
    const links: LinkRow[] = [];
    // Above every earlier link, so that a prune of a lane that it has just emptied leaves the new one alone.
    const start = { ...START, number: head.links };
    for (const [lane, items] of byLane) {
      for (let from = 0; from < items.length; from += RECORDS_PER_LINK) {
        const { base, tip } = lanes[lane] ?? { base: start, tip: start };
        const members = items.slice(from, from + RECORDS_PER_LINK);
        const sealed = this.keeper.sealer.seal(lane, tip, head.links + links.length + 1, members);
        links.push(sealed.row);
        lanes[lane] = { base, tip: sealed.tip };
      }
    }
    return { links, lanes };
  }
}
