import type { Batch } from './batch.ts';
import { RECORDS_PER_LINK } from './chain.ts';
import { type Item, LineReader, resultOf } from './lines.ts';

/** Few enough to be garbage again before the collector has to move them. */
const RECORDS_PER_BATCH = RECORDS_PER_LINK;

/** With no server running, a command such as `key rotate` begins its record in one opening and ends it in the next. */
const LOCAL_WORK_MS = 60 * 60 * 1000;

const byId = (a: Item, b: Item): number => a.id - b.id;

/** Pairs a segment's entries with their results. Ids rise through the journal, so lines up to `taken` change nothing. */
export class Intake {
  /** The records that await their outcome. */
  readonly #open: Map<number, Item>;
  #reader = new LineReader();
  readonly #taken: number;
  #lastId: number;
  #fresh: Item[] = [];
  #updated: Item[] = [];
  readonly #ready: Batch[] = [];

  constructor(open: ReadonlyMap<number, Item>, taken: number) {
    this.#open = new Map(open);
    this.#lastId = this.#taken = taken;
  }

  /** None is empty. Their `open` is final once the last has been given. */
  *batches(segment: Iterable<readonly string[]>): Generator<Batch> {
    for (const lines of segment) {
      this.#readAll(lines);
      yield* this.#ready.splice(0);
    }
    // This object outlives its segment, and what the reader has parsed must not.
    this.#reader = new LineReader();
    for (const item of this.#open.values()) {
      if (item.id > this.#taken) this.#fresh.push(item);
      else if (item.result !== null && item.time <= Date.now() - LOCAL_WORK_MS) {
        this.#open.delete(item.id);
        this.#updated.push({ ...item });
      }
    }
    if (this.#fresh.length + this.#updated.length > 0) yield this.#take();
  }

  #readAll(lines: readonly string[]): void {
    for (const line of lines) {
      const of = resultOf(line);
      if (of === undefined) this.#begin(line);
      else this.#end(of, line);
    }
  }

  #begin(line: string): void {
    const item = this.#reader.entry(line);
    if (!item || item.id <= this.#lastId) return;
    this.#lastId = item.id;
    this.#open.set(item.id, item);
  }

  #end(id: number, line: string): void {
    const item = this.#open.get(id);
    // A copy, so that a transaction that fails leaves the open record as it was.
    const ended = item && id <= this.#taken ? { ...item } : item;
    if (!ended || !this.#reader.finish(ended, line)) return;
    this.#open.delete(id);
    (ended === item ? this.#fresh : this.#updated).push(ended);
    if (this.#fresh.length === RECORDS_PER_BATCH) this.#ready.push(this.#take());
  }

  #take(): Batch {
    // SQLite adds a row fastest at the end of its table.
    const batch = { fresh: this.#fresh.sort(byId), updated: this.#updated, open: this.#open };
    this.#fresh = [];
    this.#updated = [];
    return batch;
  }
}
