import { type Batch, COLUMNS, categoryOf, leadOf, rowValues, sortBatch } from './batch.ts';
import type { Categories } from './categories.ts';
import { type LinkRow, RECORDS_PER_LINK, type Sealer, START } from './chain.ts';
import { Counters } from './counters.ts';
import type { Head, Lane } from './head.ts';
import type { Item } from './lines.ts';
import { type AuditDb, insertRows } from './rows.ts';
import { type HostNames, TotalsTally } from './totals.ts';
import { UsageTally } from './usage.ts';

const LINK_COLUMNS = ['number', 'lane', 'body', 'mac'] as const;
/** Or a link planted at the next number would stop the trail. */
const REPLACE_LINK = '(number) do update set lane = excluded.lane, body = excluded.body, mac = excluded.mac';

interface Books {
  readonly sealer: Sealer;
  readonly categories: Categories;
  readonly hostNames: HostNames;
}

/** What one transaction adds to the trail: rows and links batch by batch, and the sums at the end. */
export class Posting {
  readonly counters = new Counters();
  /** Of the new records. */
  lastId = 0;
  readonly #db: AuditDb;
  readonly #books: Books;
  readonly #usage = new UsageTally();
  readonly #totals: TotalsTally;
  readonly #lanes: Record<string, Lane>;
  #links: number;
  #lead: number;

  constructor(db: AuditDb, head: Head, books: Books) {
    this.#db = db;
    this.#books = books;
    this.#totals = new TotalsTally(books.hostNames);
    this.#lanes = { ...head.lanes };
    this.#links = head.links;
    this.#lead = head.lead;
  }

  async add(batch: Batch): Promise<void> {
    const { fresh, updated } = batch;
    const db = this.#db;
    const sorted = sortBatch(batch, this.#books.categories);
    const links = [...sorted.lanes].flatMap(([lane, items]) => this.#seal(lane, items));
    this.#lead = leadOf(fresh, this.#lead);
    this.lastId = Math.max(this.lastId, fresh.at(-1)?.id ?? 0);
    for (const group of sorted.groups.values()) {
      if (group.sent.length > 0) this.#usage.sent(group.facts, group.sent);
      if (group.items.length === 0) continue;
      this.#usage.answered(group.facts, group.items);
      this.counters.add(group);
    }
    await this.#totals.count(db, sorted.groups.values());

    await insertRows(db, 'audit', COLUMNS, rowValues(fresh, sorted), 'do nothing');
    for (const item of updated) {
      const change = { category: categoryOf(item, sorted), link: item.link, result: item.result };
      await db.updateTable('audit').set(change).where('id', '=', item.id).execute();
    }
    const linkValues = links.flatMap((link) => LINK_COLUMNS.map((column) => link[column]));
    await insertRows(db, 'audit_links', LINK_COLUMNS, linkValues, REPLACE_LINK);
  }

  /** Gives what has changed in the head. */
  async finish(): Promise<Pick<Head, 'lanes' | 'links' | 'lead'>> {
    await this.#usage.addTo(this.#db);
    await this.#totals.addTo(this.#db);
    return { lanes: this.#lanes, links: this.#links, lead: this.#lead };
  }

  #seal(lane: string, items: readonly Item[]): LinkRow[] {
    const links: LinkRow[] = [];
    // Above every earlier link, so that a prune of a lane that it has just emptied leaves the new one alone.
    const start = { ...START, number: this.#links };
    for (let from = 0; from < items.length; from += RECORDS_PER_LINK) {
      const { base, tip } = this.#lanes[lane] ?? { base: start, tip: start };
      const sealed = this.#books.sealer.seal(lane, tip, ++this.#links, items.slice(from, from + RECORDS_PER_LINK));
      links.push(sealed.row);
      this.#lanes[lane] = { base, tip: sealed.tip };
    }
    return links;
  }
}
