import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { AuditTables } from '../store/schema.ts';
import { authenticate } from '../vault/cipher.ts';
import type { Facts, Item } from './lines.ts';
import { formatId } from './record.ts';
import type { Row } from './rows.ts';

export const RECORDS_PER_LINK = 256;
/** What a record takes on disk beside its lines: the other columns, two indexes and its place in a link. */
const ROW_OVERHEAD_BYTES = 120;
const LINK_OVERHEAD_BYTES = 320;

/**
 * What a set of records was. `digest` is the proof. `checks` only tell which record differs: a MAC for each would cost
 * more than storing it, and an edit that is made to keep a checksum is still found, as one among these records.
 */
export interface Contents {
  /** Each id, less the one before. */
  readonly steps: readonly number[];
  readonly checks: readonly number[];
  readonly digest: string;
}

/** A place in a lane. The sums run from the lane's first link, and `time` is that of the newest record so far. */
export interface Mark {
  readonly number: number;
  readonly mac: string;
  readonly records: number;
  readonly bytes: number;
  readonly time: number;
}

export interface Link extends Mark, Contents {
  readonly previous: string;
}

export type LinkRow = AuditTables['audit_links'];

export interface Finding {
  readonly problem: 'edited' | 'removed' | 'reordered' | 'inserted' | 'cut_off' | 'broken_chain' | 'deleted';
  /** The record, where one can be named. */
  readonly id?: string;
  readonly message: string;
}

export const START: Mark = { number: 0, mac: '', records: 0, bytes: 0, time: 0 };

/** Each lane is a chain of its own, so that a flood in one can be pruned and the others left whole. */
export function laneOf({ entry, result }: Facts): string {
  if (result?.outcome === 'refused') return entry.agent === undefined ? 'refusals' : `refusals of ${entry.agent}`;
  return entry.kind === 'admin' ? 'changes' : 'requests';
}

export const holdsRefusals = (lane: string): boolean => lane.startsWith('refusals');

type Lines = Pick<Item, 'id' | 'entry' | 'result'>;

/** No line is empty or holds a line break, and each holds its record's id. */
const textOf = ({ entry, result }: Lines): string => `${entry}\n${result ?? ''}\n`;

const digestOf = (text: string | Buffer): string => createHash('sha256').update(text).digest('base64');

export function contentsOf(records: readonly Lines[]): Contents & { readonly size: number } {
  const [steps, checks, texts]: [number[], number[], string[]] = [[], [], []];
  let previous = 0;
  for (const record of records) {
    const text = textOf(record);
    texts.push(text);
    checks.push(crc32(text));
    steps.push(record.id - previous);
    previous = record.id;
  }
  const bytes = Buffer.from(texts.join(''));
  return {
    steps,
    checks,
    digest: digestOf(bytes),
    size: bytes.length + records.length * ROW_OVERHEAD_BYTES,
  };
}

export function idsOf({ steps }: Contents): number[] {
  let id = 0;
  return steps.map((step) => (id += step));
}

/** Says how the rows differ from what was sealed, and gives those that seem whole. */
export function compare(contents: Contents, rows: ReadonlyMap<number, Row>): { findings: Finding[]; whole: Row[] } {
  const findings: Finding[] = [];
  const whole: Row[] = [];
  const ids = idsOf(contents);
  for (const [index, id] of ids.entries()) {
    const row = rows.get(id);
    if (row && crc32(textOf(row)) === contents.checks[index]) whole.push(row);
    else if (!row) findings.push(about(id, 'removed', 'was removed'));
    else {
      const other = Number(/^\{"id":(\d+),/.exec(row.entry)?.[1] ?? id);
      const moved = `has ${formatId(other)} in its place`;
      findings.push(other === id ? about(id, 'edited', 'was edited') : about(id, 'reordered', moved));
    }
  }
  if (findings.length === 0 && digestOf(whole.map(textOf).join('')) !== contents.digest) {
    const last = formatId(ids.at(-1) as number);
    findings.push(about(ids[0] as number, 'edited', `or one sealed with it, up to ${last}, was edited`));
  }
  return { findings, whole };
}

export const about = (id: number, problem: Finding['problem'], what: string): Finding => ({
  problem,
  id: formatId(id),
  message: `Record ${formatId(id)} ${what}.`,
});

/** Puts the records into a link, and gives the newest of their times and `since`. */
function enrol(items: readonly Item[], link: number, since: number): number {
  let newest = since;
  for (const item of items) {
    item.link = link;
    newest = Math.max(newest, item.time);
  }
  return newest;
}

/** Makes and reads links. */
export class Sealer {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  mac(place: readonly unknown[], text: string): string {
    return authenticate(this.#key, JSON.stringify(place) + text).toString('hex', 0, 24);
  }

  seal(lane: string, tip: Mark, number: number, items: readonly Item[]): { row: LinkRow; tip: Mark } {
    const { size, ...contents } = contentsOf(items);
    const sums = {
      records: tip.records + items.length,
      bytes: tip.bytes + size + LINK_OVERHEAD_BYTES,
      time: enrol(items, number, tip.time),
    };
    const body = JSON.stringify({ previous: tip.mac, ...sums, ...contents });
    const mac = this.mac([lane, number], body);
    return { row: { number, lane, body, mac }, tip: { number, mac, ...sums } };
  }

  /** Nothing, unless it is a link that was made with this key, in that place. */
  read({ lane, number, body, mac }: LinkRow): Link | undefined {
    return this.mac([lane, number], body) === mac ? { ...JSON.parse(body), number, mac } : undefined;
  }
}

export const markOf = ({ number, mac, records, bytes, time }: Mark): Mark => ({ number, mac, records, bytes, time });
