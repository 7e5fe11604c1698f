import { sql } from 'kysely';
import { holdsRefusals, idsOf, type Mark, markOf } from './chain.ts';
import { type Lane, openIds } from './head.ts';
import { idLists } from './rows.ts';
import { SPANS } from './totals.ts';
import type { TrailWriter } from './writer.ts';

const RECORDS_PER_STEP = 8192;
/** What is over its budget is cut to this share of it, so that pruning is not due again at once. */
const HEADROOM = 0.9;

export interface PruneLimits {
  /** Records older than this go, in milliseconds since 1970. */
  readonly before: number;
  readonly maxBytes: number;
  readonly maxRefusalBytes: number;
}

export interface PrunePlan {
  readonly before: number;
  /** For each lane, the last link to go. */
  readonly cuts: readonly { lane: string; to: Mark; records: number; bytes: number }[];
}

export interface Extent {
  readonly records: number;
  readonly bytes: number;
  readonly refusalBytes: number;
}

const sizeOf = ({ base, tip }: Lane): number => tip.bytes - base.bytes;
const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

export function extentOf({ keeper }: TrailWriter): Extent {
  const lanes = Object.entries(keeper.head.lanes);
  return {
    records: openIds(keeper.head).length + sum(lanes.map(([, { base, tip }]) => tip.records - base.records)),
    bytes: sum(lanes.map(([name, lane]) => (holdsRefusals(name) ? 0 : sizeOf(lane)))),
    refusalBytes: sum(lanes.map(([name, lane]) => (holdsRefusals(name) ? sizeOf(lane) : 0))),
  };
}

/** Whole links go, oldest first. Over a budget, the largest lanes give way, so a flood pushes out only itself. */
export async function planPrune(trail: TrailWriter, limits: PruneLimits): Promise<PrunePlan> {
  const { before } = limits;
  const lanes = Object.entries(trail.keeper.head.lanes);
  const cuts: PrunePlan['cuts'][number][] = [];
  for (const refusals of [false, true]) {
    const aged: [string, Lane, Mark][] = [];
    for (const [name, lane] of lanes.filter(([name]) => holdsRefusals(name) === refusals))
      aged.push([name, lane, await lastMark(trail, name, lane, ({ time }) => time < before)]);
    const sizes = aged.map(([, { tip }, base]) => sizeOf({ base, tip }));
    const budget = refusals ? limits.maxRefusalBytes : limits.maxBytes;
    const share = sum(sizes) > budget ? fairShare(sizes, budget * HEADROOM) : Infinity;
    for (const [name, { base, tip }, old] of aged) {
      const rest = { base: old, tip };
      const to =
        sizeOf(rest) > share ? await lastMark(trail, name, rest, (link) => tip.bytes - link.bytes >= share) : old;
      if (to.number > base.number)
        cuts.push({ lane: name, to, records: to.records - base.records, bytes: to.bytes - base.bytes });
    }
  }
  return { before, cuts };
}

/** The size to which the largest must shrink for all to fit. */
function fairShare(sizes: readonly number[], budget: number): number {
  let left = budget;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    if (size > left / (sizes.length - index)) return left / (sizes.length - index);
    left -= size;
  }
  return Infinity;
}

/** By bisection. Only authentic links count, or an edit could have retention remove the evidence for it. */
async function lastMark(
  trail: TrailWriter,
  name: string,
  { base, tip }: Lane,
  goes: (mark: Mark) => boolean,
): Promise<Mark> {
  if (goes(tip)) return tip;
  let found = base;
  for (let low = base.number, high = tip.number; low < high;) {
    // The oldest link comes first, since most often nothing is due.
    const middle = found === base ? low : Math.floor((low + high) / 2);
    const [row] = await trail.linksOf(name, middle, high, 1);
    const link = row && trail.keeper.sealer.read(row);
    if (link && goes(link)) [found, low] = [markOf(link), link.number];
    else high = middle;
  }
  return found;
}

/** Removes some of the plan, with the head in the same transaction. Says whether all of it is done. */
export async function pruneStep(trail: TrailWriter, { before, cuts }: PrunePlan): Promise<boolean> {
  const { db, keeper } = trail;
  const { head, sealer } = keeper;
  const cut = cuts.find(({ lane, to }) => (head.lanes[lane]?.base.number ?? Infinity) < to.number);
  if (!cut) return sweep(trail, before).then(() => true);

  const { [cut.lane]: lane, ...others } = head.lanes;
  const { base: from, tip } = lane as Lane;
  const rows = await trail.linksOf(cut.lane, from.number, cut.to.number, 256);
  const ids: number[] = [];
  let base = cut.to;
  for (const link of rows.flatMap((row) => sealer.read(row) ?? [])) {
    ids.push(...idsOf(link));
    base = markOf(link);
    if (ids.length >= RECORDS_PER_STEP) break;
  }
  const lanes = base.number === tip.number ? others : { ...others, [cut.lane]: { base, tip } };
  await keeper.commit(db, { ...head, lanes }, async (transaction) => {
    for (const list of idLists(ids)) await transaction.deleteFrom('audit').where('id', 'in', list).execute();
    const links = transaction.deleteFrom('audit_links');
    await links.where('lane', '=', cut.lane).where('number', '<=', base.number).execute();
  });
  keeper.anchor();
  return false;
}

/** What is as old as the records that went: their totals, and the traces of damage to them. */
async function sweep({ db, keeper }: TrailWriter, before: number): Promise<void> {
  const { head } = keeper;
  const scars = head.scars.filter(({ time }) => time >= before);
  await keeper.commit(db, { ...head, scars }, async (transaction) => {
    for (const span of SPANS) {
      const totals = transaction.deleteFrom('audit_totals').where('span', '=', span);
      await totals.where('start', '<=', before - span).execute();
    }
    const itsLink = transaction
      .selectFrom('audit_links')
      .select('number')
      .where('number', '=', sql.ref<number>('audit.link'));
    await transaction
      .deleteFrom('audit')
      .where('id', '<', before * 1000)
      .where(sql<boolean>`id not in (${sql.raw([0, ...openIds(head)].join())})`)
      .where((row) => row.not(row.exists(itsLink)))
      .execute();
  });
  keeper.anchor();
}
