import { randomInt } from 'node:crypto';
import type { ByteString } from './plaintext.ts';

const MAX_WINDOW = 23;
const MIN_FILTER_BITS = 12;
const MAX_FILTER_BITS = 22;
const FILTER_SLOTS_PER_LITERAL = 256;

/**
 * Finds any of a set of literals in a text, at a cost that depends on the text and not on the size of the set.
 *
 * Every literal is at least `window` bytes long. The scan hashes one short sample every `stride` bytes, which is often
 * enough that a sample falls inside the first `window` bytes of any occurrence. A table says at which offsets some
 * literal has that hash, and only those few positions are looked up exactly.
 */
export class LiteralIndex<Entry> {
  readonly #entries = new Map<ByteString, Entry>();
  readonly #lengthsByOpening = new Map<ByteString, number[]>();
  /** Random, so that nobody can prepare a text in which every sample collides. */
  readonly #multiplier = randomInt(2 ** 30, 2 ** 31) | 1;
  #filter = new Uint16Array(0);
  #shift = 0;
  #window = MAX_WINDOW;
  /** A sample is two 4-byte words; with a small window they are the same word. */
  #secondWord = 0;
  #stride = 0;
  #built = false;

  add(literal: ByteString, entry: Entry): void {
    const known = this.#entries.has(literal);
    this.#entries.set(literal, entry);
    if (known) return;
    if (literal.length < this.#window || this.#filterBits() !== 32 - this.#shift) this.#built = false;
    this.#window = Math.min(this.#window, literal.length);
    if (this.#built) this.#index(literal);
  }

  /** A shorter text holds none of them. */
  get shortest(): number {
    return this.#window;
  }

  scan(text: ByteString, found: (start: number, end: number, entry: Entry) => void): void {
    if (text.length < this.#window) return;
    if (!this.#built) this.#build();
    const words = wordsOf(text);
    const filter = this.#filter;
    const stride = this.#stride;
    const last = text.length - 4 - this.#secondWord;
    for (let at = stride - 1; at <= last; at += stride) {
      const offsets = filter[this.#hash(words, at)] as number;
      if (offsets !== 0) this.#confirm(text, words, at, offsets, found);
    }
  }

  #confirm(
    text: ByteString,
    words: DataView,
    at: number,
    offsets: number,
    found: (start: number, end: number, entry: Entry) => void,
  ) {
    for (let rest = offsets; rest !== 0; rest &= rest - 1) {
      const start = at - (31 - Math.clz32(rest & -rest));
      // Most are chance, and a second sample says so for far less than a lookup.
      if (((this.#filter[this.#hash(words, start)] as number) & 1) === 0) continue;
      for (const length of this.#lengthsByOpening.get(text.slice(start, start + this.#window)) ?? []) {
        const entry = start + length <= text.length ? this.#entries.get(text.slice(start, start + length)) : undefined;
        if (entry !== undefined) found(start, start + length, entry);
      }
    }
  }

  #hash(words: DataView, at: number): number {
    const first = Math.imul(words.getInt32(at, true), this.#multiplier);
    return (
      Math.imul(first ^ (first >>> 15) ^ words.getInt32(at + this.#secondWord, true), this.#multiplier) >>> this.#shift
    );
  }

  #filterBits(): number {
    const wanted = 32 - Math.clz32(this.#entries.size * FILTER_SLOTS_PER_LITERAL);
    return Math.min(MAX_FILTER_BITS, Math.max(MIN_FILTER_BITS, wanted));
  }

  #build(): void {
    this.#filter = new Uint16Array(2 ** this.#filterBits());
    this.#shift = 32 - this.#filterBits();
    this.#secondWord = this.#window >= 16 ? 4 : 0;
    this.#stride = this.#window - 3 - this.#secondWord;
    this.#lengthsByOpening.clear();
    for (const literal of this.#entries.keys()) this.#index(literal);
    this.#built = true;
  }

  #index(literal: ByteString): void {
    const opening = literal.slice(0, this.#window);
    const words = wordsOf(opening);
    for (let offset = 0; offset < this.#stride; offset++) {
      const slot = this.#hash(words, offset);
      this.#filter[slot] = (this.#filter[slot] as number) | (1 << offset);
    }
    const lengths = this.#lengthsByOpening.get(opening);
    if (!lengths) this.#lengthsByOpening.set(opening, [literal.length]);
    else if (!lengths.includes(literal.length)) lengths.push(literal.length);
  }
}

const SCRATCH = Buffer.alloc(128 * 1024);
const SCRATCH_WORDS = new DataView(SCRATCH.buffer);

/** The text's bytes, until the next call. Copying them costs less than reading a string character by character. */
function wordsOf(text: ByteString): DataView {
  if (text.length > SCRATCH.length) return new DataView(Buffer.alloc(text.length, text, 'latin1').buffer);
  SCRATCH.write(text, 0, 'latin1');
  return SCRATCH_WORDS;
}
