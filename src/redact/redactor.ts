import { type Match, Matcher } from './matcher.ts';
import { type ByteString, type Plaintext, toBytes, toText } from './plaintext.ts';
import { MIN_SECRET_BYTES } from './spellings.ts';
import { TokenFormats } from './token-formats.ts';

/** A line longer than this is passed on in parts. */
const LONGEST_HELD_LINE = 1024 * 1024;
const LONGEST_TOKEN = 16 * 1024;
/** Of the words that tell a credential, such as `Authorization: Bearer`. */
const LONGEST_CONTEXT = 128;
/** What some server takes for the end of a path's segment. */
const SEPARATOR = /([/?]|%(?:25)*(?:2f|3f|5c))/i;

/** Stands before every sink: logs, audit records, API replies, CLI output. It only ever learns, never forgets. */
export class Redactor {
  /** Every vaulted value and Standin token seen by this process. */
  readonly known = new Matcher();
  readonly #formats: TokenFormats;
  #lessons = 0;

  constructor(tokenPatterns: readonly string[] = []) {
    this.#formats = new TokenFormats(tokenPatterns);
  }

  learn(value: Plaintext, owner: string): void {
    this.known.add(value, owner);
    this.#lessons++;
  }

  /** While this stays the same, so does the way that any text is masked. */
  get lessons(): number {
    return this.#lessons;
  }

  mask(text: string): string {
    return /[^\0-\x7f]/.test(text) ? toText(this.maskBytes(toBytes(text))) : this.maskBytes(text);
  }

  maskBytes(text: ByteString): ByteString {
    return text.length < MIN_SECRET_BYTES ? text : replace(text, this.#find(text));
  }

  /**
   * Masks a URL or a path, but never across the segments of the path: `/apikey:12345678/../admin` has the shape of one
   * key. Each segment of such a path is put in angle brackets, so that no later masking takes it for one again.
   */
  maskUrl(url: ByteString): ByteString {
    const pathEnd = `${url}?`.indexOf('?');
    const spansSegments = ({ start, end, owner }: Match): boolean =>
      !owner && start <= pathEnd && SEPARATOR.test(url.slice(start, end));
    const masked = replace(
      url,
      this.#find(url).filter((match) => !spansSegments(match)),
    );
    if (this.maskBytes(masked) === masked) return masked;
    const [, origin = '', path = '', query = ''] = /^(\w+:\/\/[^/?]*)?([^?]*)(.*)$/s.exec(masked) ?? [];
    const parts = path.split(SEPARATOR).map((part, at) => (at % 2 === 0 && part ? `<${this.maskBytes(part)}>` : part));
    return origin + parts.join('') + this.maskBytes(query);
  }

  /** JSON with every string masked. Masking the finished text could cut through its syntax. */
  stringify(value: unknown): string {
    return JSON.stringify(value, (_, item: unknown) => (typeof item === 'string' ? this.mask(item) : item));
  }

  /** Masks as much of a stream as is safe before more arrives: whole lines, and never half a match. */
  maskPart(text: ByteString, finished: boolean): { masked: ByteString; consumed: number } {
    const matches = this.#find(text);
    const consumed = finished ? text.length : this.#safeCut(text, matches);
    const whole = matches.filter(({ end }) => end <= consumed);
    return { masked: replace(text.slice(0, consumed), whole), consumed };
  }

  #safeCut(text: ByteString, matches: readonly Match[]): number {
    const lineStart = text.lastIndexOf('\n') + 1;
    const cut = matches.find(({ start, end }) => start < lineStart && end >= lineStart)?.start ?? lineStart;
    if (text.length - cut <= LONGEST_HELD_LINE) return cut;
    // A match at a forced cut goes out whole: held, it would lose the words it was known by, or grow without end.
    const forced = Math.max(cut, text.length - Math.max(this.known.reach, LONGEST_TOKEN));
    return matches.find(({ start, end }) => start < forced + LONGEST_CONTEXT && end > forced)?.end ?? forced;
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
          ...(last.owner || (!match.owner && match.end <= last.end) ? last : match),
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
