import { sql } from 'kysely';
import type { CategoryFilter, Filed } from './categories.ts';
import type { AuditRecord } from './record.ts';
import { type AuditDb, inCategories } from './rows.ts';
import { DAY, floorTo, HOUR, MINUTE, MINUTES_KEPT, OTHER_HOSTS, SPANS } from './totals.ts';
import type { TrailWriter } from './writer.ts';

/** A host is newly refused if the agent was not refused there for this long before the range. */
const LOOK_BACK = 7 * DAY;

export interface SummaryFilter extends Pick<CategoryFilter, 'agent' | 'secret'> {
  readonly since: number;
  readonly until: number;
  /** How many rows each list may have. */
  readonly top: number;
}

export interface Tally {
  total: number;
  readonly outcomes: Partial<Record<AuditRecord['outcome'], number>>;
}

type Rows<Key> = (Key & Tally)[];
type Place = { readonly agent: string | null; readonly host: string };

/** Of requests. Admin changes and refused admin calls are only counted, in `admin`. */
export interface Summary extends Tally {
  /** The range that was counted: the one asked for, widened to whole minutes, or to hours where it is old. */
  readonly since: string;
  readonly until: string;
  readonly admin: Tally;
  readonly agents: Rows<{ readonly agent: string | null }>;
  readonly hosts: Rows<{ readonly host: string }>;
  readonly secrets: Rows<{ readonly secret: string }>;
  readonly stepSeconds: number;
  /** Oldest first. A step with no requests is left out. */
  readonly series: Rows<{ readonly time: string }>;
  readonly attention: {
    readonly echoed: Rows<Place & { readonly secret: string }>;
    readonly leaked: Rows<Place & { readonly secret: string }>;
    readonly newlyRefused: Rows<Place & { readonly code: string | null }>;
  };
}

interface Count {
  readonly category: Filed;
  readonly host: string;
  readonly start: number;
  readonly count: number;
}

type Piece = readonly [span: number, from: number, to: number];

export async function summarize(trail: TrailWriter, { top, agent, secret, ...range }: SummaryFilter): Promise<Summary> {
  const { db, categories } = trail;
  const grain = (time: number): number => (time < Date.now() - MINUTES_KEPT ? HOUR : MINUTE);
  const since = floorTo(range.since, grain(range.since));
  const until = Math.ceil(range.until / grain(range.until)) * grain(range.until);
  const step = until - since <= 3 * HOUR + MINUTE ? grain(since) : until - since <= 8 * DAY ? HOUR : DAY;

  await categories.refresh(db);
  const running = (await trail.underWay())
    .filter(({ time }) => time >= since && time < until)
    .map(({ facts, time }) => ({
      category: categories.of(facts),
      host: facts.entry.host ?? '',
      start: time,
      count: 1,
    }));
  const wanted = new Map(categories.matching({ agent, secret }).map((category) => [category.id, category]));
  const underWay = running.filter(({ category }) => wanted.has(category.id));
  const all = [...(await readByHost(db, cover(since, until, SPANS), wanted)), ...underWay];
  const counts = all.filter(isRequest);
  const steps = SPANS.filter((span) => span <= step);
  const requests = [...wanted.values()].filter((category) => isRequest({ category }));
  const overTime = [...(await readByTime(db, cover(since, until, steps), requests)), ...underWay.filter(isRequest)];

  const refusals = new Map([...wanted].filter(([, { outcome, agent }]) => outcome === 'refused' && agent));
  const earlier = cover(floorTo(since - LOOK_BACK, DAY), since, SPANS);
  const placeOf = ({ category, host }: Count): Place => ({ agent: category.agent ?? null, host });
  const known = new Set((await readByHost(db, earlier, refusals)).map(placeKey));
  const news = counts.filter(
    (count) =>
      refusals.has(count.category.id) && !['', OTHER_HOSTS].includes(count.host) && !known.has(placeKey(count)),
  );

  const most = <Key extends object>(from: readonly Count[], keysOf: (count: Count) => Key[]): Rows<Key> =>
    tallyBy(from, keysOf)
      .sort((a, b) => b.total - a.total)
      .slice(0, top);
  const flagged = (flag: 'echoed' | 'leaked') =>
    most(counts, (count) => count.category[flag].map((secret) => ({ secret, ...placeOf(count) })));
  const iso = (time: number): string => new Date(time).toISOString();
  return {
    since: iso(since),
    until: iso(until),
    ...tallyOf(counts),
    admin: tallyOf(all.filter((count) => !isRequest(count))),
    agents: most(counts, ({ category }) => [{ agent: category.agent ?? null }]),
    hosts: most(counts, ({ host }) => (host === '' ? [] : [{ host }])),
    secrets: most(counts, ({ category }) => [...new Map(category.sent).keys()].map((secret) => ({ secret }))),
    stepSeconds: step / 1000,
    series: tallyBy(overTime, ({ start }) => [{ time: floorTo(start, step) }])
      .sort((a, b) => a.time - b.time)
      .map((row) => ({ ...row, time: iso(row.time) })),
    attention: {
      echoed: flagged('echoed'),
      leaked: flagged('leaked'),
      newlyRefused: most(news, (count) => [{ ...placeOf(count), code: count.category.code ?? null }]),
    },
  };
}

const isRequest = ({ category }: Pick<Count, 'category'>): boolean => category.kind !== 'admin';
const placeKey = ({ category, host }: Count): string => `${category.agent} ${host}`;

/** The fewest buckets that make up the range: long ones in the middle, and shorter ones towards each end. */
function cover(from: number, to: number, [span, ...shorter]: readonly number[]): Piece[] {
  if (span === undefined || from >= to) return [];
  const [first, last] = [Math.ceil(from / span) * span, floorTo(to, span)];
  if (first >= last) return cover(from, to, shorter);
  return [...cover(from, first, shorter), [span, first, last], ...cover(last, to, shorter)];
}

const totalsIn = (db: AuditDb, [span, from, to]: Piece) =>
  db.selectFrom('audit_totals').where('span', '=', span).where('start', '>=', from).where('start', '<', to);

async function readByHost(db: AuditDb, pieces: readonly Piece[], wanted: ReadonlyMap<number, Filed>): Promise<Count[]> {
  const [first, ...others] = pieces.map((piece) => totalsIn(db, piece).select(['category', 'host', 'count']));
  if (!first) return [];
  const rows = await db
    .selectFrom(first.unionAll(others).as('pieces'))
    .select((row) => ['category', 'host', row.fn.sum('count').as('count')])
    .groupBy(['category', 'host'])
    .execute();
  return rows.flatMap(({ category: id, host, count }) => {
    const category = wanted.get(id);
    return category ? { category, host, start: 0, count: Number(count) } : [];
  });
}

/** One count for each bucket and outcome, under any one category that has that outcome. */
async function readByTime(db: AuditDb, pieces: readonly Piece[], wanted: readonly Filed[]): Promise<Count[]> {
  const samples = [...new Map(wanted.map((category) => [category.outcome, category])).values()];
  const sums = samples.map(({ outcome }) => {
    const alike = wanted.filter((category) => category.outcome === outcome);
    return sql<number | null>`sum(count) filter (where ${inCategories(alike)})`.as(outcome);
  });
  const counts: Count[] = [];
  for (const piece of pieces) {
    for (const row of await totalsIn(db, piece).select('start').select(sums).groupBy('start').execute()) {
      for (const category of samples) {
        const count = Number(row[category.outcome]);
        if (count > 0) counts.push({ category, host: '', start: row.start, count });
      }
    }
  }
  return counts;
}

function tallyBy<Key extends object>(counts: readonly Count[], keysOf: (count: Count) => Key[]): Rows<Key> {
  const rows = new Map<string, Key & Tally>();
  for (const count of counts) {
    for (const key of keysOf(count)) {
      const text = Object.values(key).join(' ');
      const row: Key & Tally = rows.get(text) ?? { ...key, total: 0, outcomes: {} };
      row.total += count.count;
      row.outcomes[count.category.outcome] = (row.outcomes[count.category.outcome] ?? 0) + count.count;
      rows.set(text, row);
    }
  }
  return [...rows.values()];
}

const tallyOf = (counts: readonly Count[]): Tally => tallyBy(counts, () => [{}])[0] ?? { total: 0, outcomes: {} };
