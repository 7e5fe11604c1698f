import type { Entry, Result } from './record.ts';

/**
 * A line starts with what differs from one call to the next, and ends with what repeats, from these keys on. A quote
 * inside a JSON string is escaped, so no value can pass for them.
 */
const ENTRY_TAIL = ',"kind":"';
const RESULT_TAIL = ',"outcome":"';
const ENTRY_START = '{"id":';
const RESULT_START = '{"of":';

/** All that many records have in common. Equal facts are one object, so work on them is done once. */
export interface Facts {
  readonly entry: Entry;
  readonly result: Result | undefined;
}

/** One record, as its two lines. */
export interface Item {
  readonly id: number;
  readonly time: number;
  readonly entry: string;
  result: string | null;
  ms: number | undefined;
  facts: Facts;
  /** The link that seals it. */
  link: number | null;
}

/** Reads journal lines, and parses each tail only once. It remembers them all, so one serves one segment or query. */
export class LineReader {
  readonly #entries = new Map<string, Facts>();
  readonly #results = new Map<Facts, Map<string, Facts>>();
  /** Calls come in runs, and comparing a tail costs less than hashing it. */
  #lastTail = '';
  #lastFacts: Facts | undefined;

  /** A full disk or a crash can leave half a line. Its writer was told that it failed, so nothing was sent for it. */
  entry(line: string): Item | undefined {
    const at = line.indexOf(ENTRY_TAIL);
    if (at < 0 || !line.startsWith(ENTRY_START)) return undefined;
    const tail = line.slice(at + 1);
    let facts = tail === this.#lastTail ? this.#lastFacts : this.#entries.get(tail);
    if (!facts) {
      const entry = parseJson<Entry>(`{${tail}`);
      if (!entry) return undefined;
      facts = { entry, result: undefined };
      this.#entries.set(tail, facts);
    }
    this.#lastTail = tail;
    this.#lastFacts = facts;
    const time = integerAt(line, line.indexOf(':', ENTRY_START.length) + 1);
    return {
      id: integerAt(line, ENTRY_START.length),
      time,
      entry: line,
      result: null,
      ms: undefined,
      facts,
      link: null,
    };
  }

  /** Gives the item its result, unless the line is not whole. */
  finish(item: Item, line: string): boolean {
    const at = line.indexOf(RESULT_TAIL);
    if (at < 0) return false;
    let known = this.#results.get(item.facts);
    if (!known) {
      known = new Map();
      this.#results.set(item.facts, known);
    }
    const tail = line.slice(at + 1);
    let facts = known.get(tail);
    if (!facts) {
      const result = parseJson<Result>(`{${tail}`);
      if (!result) return false;
      facts = { entry: item.facts.entry, result };
      known.set(tail, facts);
    }
    const msAt = line.indexOf(':', RESULT_START.length) + 1;
    item.ms = msAt < at ? integerAt(line, msAt) : undefined;
    item.result = line;
    item.facts = facts;
    return true;
  }

  stored({ entry, result }: { entry: string; result: string | null }): Item | undefined {
    const item = this.entry(String(entry));
    return item && (result === null || this.finish(item, String(result))) ? item : undefined;
  }
}

/** The id of the entry that a line is the result of, if it is one. */
export const resultOf = (line: string): number | undefined =>
  line.startsWith(RESULT_START) ? integerAt(line, RESULT_START.length) : undefined;

function integerAt(line: string, from: number): number {
  let value = 0;
  for (let at = from, digit = line.charCodeAt(at) - 48; digit >= 0 && digit <= 9; digit = line.charCodeAt(++at) - 48)
    value = value * 10 + digit;
  return value;
}

export function parseJson<Value>(text: string): Value | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
