import { Alphabet } from './alphabet.ts';
import { ESCAPINGS, type Escaping, LONGEST_ESCAPE, undoEscapes } from './escapes.ts';
import { LiteralIndex } from './literal-index.ts';
import type { ByteString, Plaintext } from './plaintext.ts';
import { type Spelling, spellingsOf } from './spellings.ts';
import { SHORTEST_LINE, WRAPPINGS } from './wrapping.ts';

export interface Match {
  readonly start: number;
  readonly end: number;
  /** The name of the secret or token that was found. */
  readonly owner: string;
  readonly mask: string;
}

interface Entry extends Omit<Spelling, 'text'> {
  readonly owner: string;
  readonly mask: string;
}

/** Escapes are undone this many layers deep: a URL inside JSON inside JSON. */
const ESCAPE_LAYERS = 3;
/** Line breaks are taken out last, below any layer of escapes. */
const UNWRAPPED = -1;
const BASE64_CHARACTER = /[\w+/-]/;

/** Finds known secrets in text, however they are spelled. Behind both log masking and response scrubbing. */
export class Matcher {
  readonly #index = new LiteralIndex<Entry>();
  #longest = 0;
  #alphabet = Alphabet.ALL[0] as Alphabet;

  add(value: Plaintext, owner: string): void {
    const [bytes, mask] = [value.reveal(), value.mask];
    for (const { text, spillsBefore, spillsAfter } of spellingsOf(bytes)) {
      // Not spread: V8 would give each entry a hidden class of its own.
      this.#index.add(text, { spillsBefore, spillsAfter, owner, mask });
      this.#longest = Math.max(this.#longest, text.length);
    }
    this.#alphabet = this.#alphabet.widenedFor(bytes);
  }

  /** Matches, in no order and possibly overlapping. */
  find(text: ByteString): Match[] {
    const matches: Match[] = [];
    // Undoing escapes only shortens a text.
    if (text.length >= this.#index.shortest) this.#search(text, ESCAPE_LAYERS, matches);
    return matches;
  }

  /** Whether any of them holds a match. Most header names and values are too short to, and get no list of matches. */
  isInAny(texts: readonly ByteString[]): boolean {
    const { shortest } = this.#index;
    return texts.some((text) => text.length >= shortest && this.find(text).length > 0);
  }

  /** No match is longer than this. Rounded up, so that it does not give a secret's length away. */
  get reach(): number {
    return 1 << (32 - Math.clz32(Math.max(this.#longest * 8, 512)));
  }

  /** Where the trailing run starts that the next bytes could still turn into a match. */
  unfinishedFrom(text: ByteString): number {
    return this.#alphabet.trailingRunStart(text, this.reach);
  }

  #search(text: ByteString, layers: number, matches: Match[]): void {
    this.#index.scan(text, (start, end, { spillsBefore, spillsAfter, owner, mask }) => {
      const before = spillsBefore && BASE64_CHARACTER.test(text.charAt(start - 1)) ? 1 : 0;
      const after = spillsAfter && BASE64_CHARACTER.test(text.charAt(end)) ? 1 : 0;
      matches.push({ start: start - before, end: end + after, owner, mask });
    });
    if (layers === UNWRAPPED) return;
    for (const wrapping of WRAPPINGS) this.#searchAround(text, wrapping, UNWRAPPED, matches);
    if (layers === 0) return;
    for (const escaping of ESCAPINGS) this.#searchAround(text, escaping, layers - 1, matches);
  }

  /** Decodes only the stretches near an escape, so that a large body with a few escapes is read about once. */
  #searchAround(text: ByteString, escaping: Escaping, layersLeft: number, matches: Match[]): void {
    // An inner layer of escapes can make the stretch between two outer ones several times longer than the value.
    const margin = Math.max(this.#longest, SHORTEST_LINE) * 3 + LONGEST_ESCAPE;
    for (let at = this.#nextEscape(text, 0, escaping); at >= 0;) {
      const from = Math.max(0, at - margin);
      let to = at;
      // The stretch takes in each escape whose own stretch would touch it.
      while (at >= 0 && at - margin < to) {
        // It covers those in the next margin too, so they need not be looked for.
        to = at + 2 * margin;
        at = this.#nextEscape(text, at + margin, escaping);
      }
      const { text: decoded, origin } = undoEscapes(text.slice(from, to), escaping);
      const inner: Match[] = [];
      this.#search(decoded, layersLeft, inner);
      for (const match of inner) {
        // A line break just after a match is no part of it.
        const end = layersLeft === UNWRAPPED ? origin(match.end - 1) + 1 : origin(match.end);
        matches.push({ ...match, start: from + origin(match.start), end: from + end });
      }
    }
  }

  /** The next that could be part of a match. Most in prose stand for other characters, or are in too short a word. */
  #nextEscape(text: ByteString, from: number, escaping: Escaping): number {
    const alphabet = this.#alphabet;
    let at = escaping.next(text, from, alphabet);
    while (at >= 0 && !alphabet.hasRunAt(text, at, this.#index.shortest)) at = escaping.next(text, at + 1, alphabet);
    return at;
  }
}

/** `bytes` are those of the searched text from `offset` on. */
export function blankOut(bytes: Buffer, matches: readonly Match[], offset = 0): Buffer {
  for (const { start, end } of matches) if (end > offset) bytes.fill('*', Math.max(0, start - offset), end - offset);
  return bytes;
}
