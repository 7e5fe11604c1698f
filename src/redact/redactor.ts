import { type Match, Matcher } from './matcher.ts';
import { type ByteString, type Plaintext, toBytes, toText } from './plaintext.ts';
import { TokenFormats } from './token-formats.ts';

/** A line longer than this is passed on in parts. */
const LONGEST_HELD_LINE = 1024 * 1024;

/** Stands before every sink: logs, audit records, API replies, CLI output. It only ever learns, never forgets. */
export class Redactor {
  /** Every vaulted value and Standin token seen by this process. */
  readonly known = new Matcher();
  readonly #formats: TokenFormats;

  constructor(tokenPatterns: readonly string[] = []) {
    this.#formats = new TokenFormats(tokenPatterns);
  }

  learn(value: Plaintext, owner: string): void {
    this.known.add(value, owner);
  }

  mask(text: string): string {
    return /[^\0-\x7f]/.test(text) ? toText(this.maskBytes(toBytes(text))) : this.maskBytes(text);
  }

  maskBytes(text: ByteString): ByteString {
    return replace(text, this.#find(text));
  }

  /** JSON with every string masked. Masking the finished text could cut through its syntax. */
  stringify(value: unknown): string {
    return JSON.stringify(value, (_, item: unknown) => (typeof item === 'string' ? this.mask(item) : item));
  }

  /** Masks as much of a stream as is safe before more arrives: whole lines, and never half a match. */
  maskPart(text: ByteString, finished: boolean): { masked: ByteString; consumed: number } {
    const matches = this.#find(text);
    let consumed = finished ? text.length : text.lastIndexOf('\n') + 1;
    if (!finished) {
      if (text.length - consumed > LONGEST_HELD_LINE) consumed = Math.max(consumed, text.length - this.known.reach);
      const cutThrough = matches.find(({ start, end }) => start < consumed && end >= consumed);
      if (cutThrough) consumed = cutThrough.start;
    }
    const whole = matches.filter(({ end }) => end <= consumed);
    return { masked: replace(text.slice(0, consumed), whole), consumed };
  }

  /** Matches in order, with overlapping ones joined. */
  #find(text: ByteString): Match[] {
    const matches = this.known.find(text).concat(this.#formats.find(text));
    const joined: Match[] = [];
    for (const match of matches.sort((a, b) => a.start - b.start || b.end - a.end)) {
      const last = joined.at(-1);
      if (!last || match.start >= last.end) joined.push(match);
      // A shape that runs over a known value keeps that value's mask: its own tail could show part of a short secret.
      else
        joined[joined.length - 1] = {
          ...(last.owner ? last : match),
          start: last.start,
          end: Math.max(last.end, match.end),
        };
    }
    return joined;
  }
}

function replace(text: ByteString, matches: readonly Match[]): ByteString {
  let result = '';
  let from = 0;
  for (const { start, end, mask } of matches) {
    result += text.slice(from, start) + mask;
    from = end;
  }
  return result + text.slice(from);
}
