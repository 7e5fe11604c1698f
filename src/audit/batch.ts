/**
 * The work that is done for each record. It is in small functions that make no closures, because V8 discards the
 * optimised code of any other kind between two batches, and compiling it again costs more than the records do.
 */
import type { Categories, Filed } from './categories.ts';
import { laneOf } from './chain.ts';
import type { Facts, Item } from './lines.ts';

/** One step of the trail: the records that are new, those that got a result, and those that still await one. */
export interface Batch {
  readonly fresh: Item[];
  readonly updated: Item[];
  readonly open: ReadonlyMap<number, Item>;
}

/** A batch's records that have the same facts. */
export interface Group {
  readonly facts: Facts;
  readonly category: Filed;
  /** Those that are finished. */
  readonly items: Item[];
  /** Those that now count as a use of their secrets. */
  readonly sent: Item[];
  /** The finished records of this group's lane, in order. */
  readonly lane: Item[];
}

export interface Sorted {
  readonly groups: Map<Facts, Group>;
  readonly lanes: Map<string, Item[]>;
}

export const COLUMNS = ['id', 'time', 'category', 'host', 'port', 'link', 'entry', 'result'] as const;

export function sortBatch({ fresh, updated, open }: Batch, categories: Categories): Sorted {
  const sorted: Sorted = { groups: new Map(), lanes: new Map() };
  for (const item of updated) sortItem(item, groupOf(item.facts, sorted, categories), false, !open.has(item.id));
  for (const item of fresh) sortItem(item, groupOf(item.facts, sorted, categories), true, !open.has(item.id));
  return sorted;
}

function sortItem(item: Item, group: Group, isFresh: boolean, isFinished: boolean): void {
  // A request that is held may never go, so it counts once it has ended.
  if (item.facts.entry.approval === undefined ? isFresh : isFinished) group.sent.push(item);
  if (!isFinished) return;
  group.items.push(item);
  group.lane.push(item);
}

function groupOf(facts: Facts, { groups, lanes }: Sorted, categories: Categories): Group {
  const known = groups.get(facts);
  if (known) return known;
  const lane = lanes.get(laneOf(facts)) ?? [];
  const group = { facts, category: categories.of(facts), items: [], sent: [], lane };
  lanes.set(laneOf(facts), lane);
  groups.set(facts, group);
  return group;
}

export const categoryOf = ({ facts }: Item, { groups }: Sorted): number => (groups.get(facts) as Group).category.id;

/** The values of `COLUMNS`, one row after another. */
export function rowValues(items: readonly Item[], sorted: Sorted): unknown[] {
  const values: unknown[] = [];
  for (const item of items) {
    const { host = null, port = null } = item.facts.entry;
    values.push(item.id, item.time, categoryOf(item, sorted), host, port, item.link, item.entry, item.result);
  }
  return values;
}

/** How far an id has run ahead of its time, at most. */
export function leadOf(items: readonly Item[], lead: number): number {
  let most = lead;
  for (const { id, time } of items) most = Math.max(most, id - time * 1000);
  return most;
}
