import { createHash } from 'node:crypto';
import { define, idOf } from './categories.ts';
import { about, type Contents, compare, type Finding, idsOf, type Link } from './chain.ts';
import { type Head, type Lane, openIds } from './head.ts';
import { type Facts, LineReader } from './lines.ts';
import { formatId } from './record.ts';
import { idLists, readRows } from './rows.ts';
import type { TrailWriter } from './writer.ts';

/** A step reads about this many records, then lets the journal and other queries have their turn. */
const RECORDS_PER_STEP = 8192;
const LINKS_PER_READ = 16;
const MAX_FINDINGS = 100;

/** Where a verification has got to. The caller keeps it, so the server holds nothing between steps. */
export type Cursor =
  | { stage: 'links'; lane: string; after: number; previous: string; suspect: boolean }
  | { stage: 'strays'; after: number };

export interface VerifyStep {
  /** Records that this step checked, and records that the trail should hold. */
  readonly checked: number;
  readonly records: number;
  readonly startedAt: string;
  readonly newest: string | null;
  readonly findings: readonly Finding[];
  readonly next: Cursor | null;
}

type Progress = Pick<VerifyStep, 'checked' | 'findings' | 'next'>;

/**
 * Checks the head, then each lane link by link. If every sealed record is there and the table has no more rows than
 * that, none was inserted. Otherwise the rows are read once more, to name those that no link vouches for.
 */
export async function verifyStep(trail: TrailWriter, cursor: Cursor | undefined): Promise<VerifyStep> {
  const { findings, ...progress } = await (cursor === undefined
    ? checkHead(trail)
    : cursor.stage === 'links'
      ? checkLinks(trail, cursor)
      : findStrays(trail, cursor.after));
  const { head } = trail.keeper;
  return {
    ...progress,
    findings: findings.slice(0, MAX_FINDINGS),
    records: recordsIn(head),
    startedAt: iso(head.startedAt),
    newest: head.lastId > 0 ? formatId(head.lastId) : null,
  };
}

const iso = (time: number): string => new Date(time).toISOString();

const recordsIn = (head: Head): number =>
  Object.values(head.lanes).reduce((sum, { base, tip }) => sum + tip.records - base.records, openIds(head).length);

async function checkHead(trail: TrailWriter): Promise<Progress> {
  const { db, keeper } = trail;
  const findings: Finding[] = [
    ...keeper.head.scars.map(({ time, ...scar }) => ({ ...scar, message: `${scar.message} Found ${iso(time)}.` })),
    ...(await keeper.check(db)),
    ...(await checkRecords(
      trail,
      Object.values(keeper.head.writers).map(({ open }) => ({ ...open, number: null })),
    )),
  ];
  const table = db.selectFrom('audit').select((row) => row.fn.countAll().as('count'));
  const rows = Number((await table.executeTakeFirstOrThrow()).count);
  const suspect = findings.length > 0 || rows !== recordsIn(keeper.head);
  return { checked: openIds(keeper.head).length, findings, next: laneAfter(keeper.head, '', suspect) };
}

/** A cursor passes the redactor, and an agent's name can look like a key, so it knows a lane by this. */
const laneKey = (name: string): string => createHash('sha256').update(name).digest('hex');

function laneAfter(head: Head, done: string, suspect: boolean): Cursor | null {
  const keys = Object.keys(head.lanes).map(laneKey);
  const lane = keys.sort().find((key) => key > done);
  if (lane !== undefined) return { stage: 'links', lane, after: 0, previous: '', suspect };
  return suspect ? { stage: 'strays', after: Number.MIN_SAFE_INTEGER } : null;
}

async function checkLinks(trail: TrailWriter, cursor: Cursor & { stage: 'links' }): Promise<Progress> {
  const { head, sealer } = trail.keeper;
  const [name = '', lane] = Object.entries(head.lanes).find(([name]) => laneKey(name) === cursor.lane) ?? [];
  if (!lane) return { checked: 0, findings: [], next: laneAfter(head, cursor.lane, cursor.suspect) };
  // Retention may have overtaken the cursor.
  let { after, previous } =
    cursor.after > lane.base.number ? cursor : { after: lane.base.number, previous: lane.base.mac };
  const findings: Finding[] = [];
  let checked = 0;
  let ended = false;
  for (let reads = 0; !ended && checked < RECORDS_PER_STEP && reads < 128; reads++) {
    const rows = await trail.linksOf(name, after, lane.tip.number, LINKS_PER_READ);
    const links: Link[] = [];
    for (const row of rows) {
      const link = sealer.read(row);
      after = row.number;
      if (!link) {
        findings.push({ problem: 'broken_chain', message: `Link ${row.number} of the chain was edited or forged.` });
        continue;
      }
      if (link.previous !== previous) {
        const what = `follows a gap: links of the ${name} before it are missing`;
        findings.push(about(idsOf(link)[0] as number, 'removed', what));
      }
      previous = link.mac;
      checked += link.steps.length;
      links.push(link);
    }
    findings.push(...(await checkRecords(trail, links)));
    ended = rows.length < LINKS_PER_READ;
  }
  if (ended && previous !== lane.tip.mac) findings.push(await cutOff(trail, name, lane, after));
  const suspect = cursor.suspect || findings.length > 0;
  return {
    checked,
    findings,
    next: ended ? laneAfter(head, cursor.lane, suspect) : { ...cursor, after, previous, suspect },
  };
}

async function cutOff(trail: TrailWriter, name: string, { base, tip }: Lane, lastNumber: number): Promise<Finding> {
  const [row] = await trail.linksOf(name, lastNumber - 1, lastNumber, 1);
  const last = row && trail.keeper.sealer.read(row);
  const loss = `${tip.records - (last ?? base).records} records of the ${name}, up to ${iso(tip.time)}, were cut off`;
  if (!last) return { problem: 'cut_off', message: `${loss}.` };
  return about(idsOf(last).at(-1) as number, 'cut_off', `is now the last, but ${loss} after it`);
}

/** The lines must be those that were sealed, and the columns those that follow from them, or a filter would miss them. */
async function checkRecords(
  { db }: TrailWriter,
  sets: readonly (Contents & { number: number | null })[],
): Promise<Finding[]> {
  const rows = await readRows(db, sets.flatMap(idsOf));
  const definitions = new Map<number, string>();
  for (const list of idLists([...new Set([...rows.values()].map(({ category }) => category))])) {
    const stored = await db.selectFrom('audit_categories').selectAll().where('id', 'in', list).execute();
    for (const { id, definition } of stored) if (idOf(String(definition)) === id) definitions.set(id, definition);
  }
  const reader = new LineReader();
  const confirmed = new Map<Facts, number>();
  const isFiled = (facts: Facts, category: number): boolean => {
    if (confirmed.get(facts) === category) return true;
    const definition = definitions.get(category);
    if (definition !== define(facts, facts.entry.port) && definition !== define(facts, 'other')) return false;
    confirmed.set(facts, category);
    return true;
  };
  return sets.flatMap((set) => {
    const { findings, whole } = compare(set, rows);
    for (const row of whole) {
      const item = reader.stored(row);
      const { host = null, port = null } = item?.facts.entry ?? {};
      const same = item?.time === row.time && host === row.host && port === row.port && set.number === row.link;
      if (!same || !isFiled(item.facts, row.category))
        findings.push(about(row.id, 'edited', 'was edited, in what it is searched by'));
    }
    return findings;
  });
}

async function findStrays({ db, keeper }: TrailWriter, after: number): Promise<Progress> {
  const { head, sealer } = keeper;
  const table = db.selectFrom('audit').select(['id', 'link']).orderBy('id').limit(RECORDS_PER_STEP);
  const rows = await (after === Number.MIN_SAFE_INTEGER ? table : table.where('id', '>', after)).execute();
  const sealed = new Set(openIds(head));
  for (const numbers of idLists([...new Set(rows.map(({ link }) => link ?? 0))])) {
    const links = db.selectFrom('audit_links').selectAll();
    for (const row of await links.where('number', 'in', numbers).execute()) {
      const link = sealer.read(row);
      const lane = link && head.lanes[row.lane];
      if (link && lane && link.number > lane.base.number && link.number <= lane.tip.number)
        for (const id of idsOf(link)) sealed.add(id);
    }
  }
  const findings = rows
    .filter(({ id }) => !sealed.has(id))
    .map(({ id }) => about(id, 'inserted', 'is in no link of the chain: it was inserted, or has lost its link'));
  const last = rows.at(-1)?.id;
  const more = rows.length === RECORDS_PER_STEP && Number.isSafeInteger(last);
  return { checked: 0, findings, next: more ? { stage: 'strays', after: last as number } : null };
}
