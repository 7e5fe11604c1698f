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
export class Totals {
  #day = 0;
  #named = 0;
  readonly #pools = new Map<string, Set<string>>();

  async add(db: AuditDb, groups: readonly Group[], categories: Categories): Promise<void> {
    const rows = new Map<string, [span: number, start: number, category: number, host: string, count: number]>();
    for (const { facts, category, items } of groups) {
      for (const [minute, count] of byMinute(items, facts.entry.count ?? 1)) {
        if (minute * MINUTE >= this.#day + DAY) await this.#turnTo(db, floorTo(minute * MINUTE, DAY), categories);
        const host = this.#name(category, facts.entry.host ?? '');
        for (const span of SPANS) {
          const start = floorTo(minute * MINUTE, span);
          const key = `${span} ${start / MINUTE} ${category.id} ${host}`;
          const row = rows.get(key) ?? [span, start, category.id, host, 0];
          row[4] += count;
          rows.set(key, row);
        }
      }
    }
    await insertRows(
      db,
      'audit_totals',
      ['span', 'start', 'category', 'host', 'count'],
      [...rows.values()].flat(),
      ADD,
    );
  }

  #name(category: Filed, host: string): string {
    if (host === '' || host === OTHER_HOSTS) return host;
    const pool = this.#pools.get(poolOf(category)) ?? new Set();
    if (pool.has(host)) return host;
    if (pool.size >= (this.#named < HOSTS.all ? HOSTS.each : HOSTS.assured)) return OTHER_HOSTS;
    this.#pools.set(poolOf(category), pool.add(host));
    this.#named++;
    return host;
  }

  async #turnTo(db: AuditDb, day: number, categories: Categories): Promise<void> {
    await db
      .deleteFrom('audit_totals')
      .where('span', '=', MINUTE)
      .where('start', '<', day - MINUTES_KEPT)
      .execute();
    const today = db.selectFrom('audit_totals').where('span', '=', DAY).where('start', '=', day);
    const named = await today.select(['category', 'host']).execute();
    this.#day = day;
    this.#named = 0;
    this.#pools.clear();
    for (const row of named) {
      const category = categories.get(row.category);
      if (category) this.#name(category, row.host);
    }
  }
}
