import type { Group } from './batch.ts';
import type { Categories, Filed } from './categories.ts';
import type { Item } from './lines.ts';
import { type AuditDb, insertRows } from './rows.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** Every record is counted once in each. */
export const SPANS = [DAY, HOUR, MINUTE];
export const MINUTES_KEPT = 2 * DAY;

/** Stands for the hosts that came too many to be counted by name. */
export const OTHER_HOSTS = '*';
/** In a day, each pool names this many hosts. It names up to the second figure while all together are under the third. */
const HOSTS = { assured: 20, each: 200, all: 2000 };

const ADD = '(span, start, category, host) do update set count = audit_totals.count + excluded.count';

export const floorTo = (time: number, span: number): number => Math.floor(time / span) * span;

/** An agent's refused hosts, those it sent a key to, and the rest: none of them can use up another's names. */
const poolOf = ({ agent, outcome, sent }: Filed): string => `${agent} ${outcome === 'refused'} ${sent.length > 0}`;

function byMinute(items: readonly Item[], weight: number): Map<number, number> {
  const counts = new Map<number, number>();
  for (const { time } of items) {
    const minute = Math.floor(time / MINUTE);
    counts.set(minute, (counts.get(minute) ?? 0) + weight);
  }
  return counts;
}

/** Counts records by time, category and host, so that a summary never reads them. */
export class TotalsTally {
  readonly #names: HostNames;
  readonly #rows = new Map<string, [span: number, start: number, category: number, host: string, count: number]>();

  constructor(names: HostNames) {
    this.#names = names;
  }

  async count(db: AuditDb, groups: Iterable<Group>): Promise<void> {
    for (const { facts, category, items } of groups) {
      for (const [minute, count] of byMinute(items, facts.entry.count ?? 1)) {
        if (minute * MINUTE >= this.#names.day + DAY) await this.#names.turnTo(db, floorTo(minute * MINUTE, DAY));
        const host = this.#names.of(category, facts.entry.host ?? '');
        for (const span of SPANS) {
          const start = floorTo(minute * MINUTE, span);
          const key = `${span} ${start / MINUTE} ${category.id} ${host}`;
          const row = this.#rows.get(key) ?? [span, start, category.id, host, 0];
          row[4] += count;
          this.#rows.set(key, row);
        }
      }
    }
  }

  addTo(db: AuditDb): Promise<void> {
    const columns = ['span', 'start', 'category', 'host', 'count'] as const;
    return insertRows(db, 'audit_totals', columns, [...this.#rows.values()].flat(), ADD);
  }
}

/** The hosts that one day's totals know by name. */
export class HostNames {
  day = 0;
  #named = 0;
  readonly #pools = new Map<string, Set<string>>();
  readonly #categories: Categories;

  constructor(categories: Categories) {
    this.#categories = categories;
  }

  of(category: Filed, host: string): string {
    if (host === '' || host === OTHER_HOSTS) return host;
    const pool = this.#pools.get(poolOf(category)) ?? new Set();
    if (pool.has(host)) return host;
    if (pool.size >= (this.#named < HOSTS.all ? HOSTS.each : HOSTS.assured)) return OTHER_HOSTS;
    this.#pools.set(poolOf(category), pool.add(host));
    this.#named++;
    return host;
  }

  async turnTo(db: AuditDb, day: number): Promise<void> {
    await db
      .deleteFrom('audit_totals')
      .where('span', '=', MINUTE)
      .where('start', '<', day - MINUTES_KEPT)
      .execute();
    const today = db.selectFrom('audit_totals').where('span', '=', DAY).where('start', '=', day);
    const named = await today.select(['category', 'host']).execute();
    this.day = day;
    this.#named = 0;
    this.#pools.clear();
    for (const row of named) {
      const category = this.#categories.get(row.category);
      if (category) this.of(category, row.host);
    }
  }
}
