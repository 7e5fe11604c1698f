import type { ByteString } from './plaintext.ts';

/**
 * The characters that a match can be made of, in any spelling. Each is a whole class, so that neither what a stream
 * holds back nor how long a search takes says which characters a secret has.
 */
export class Alphabet {
  /** From the narrowest to the widest. Each has all that escapes and base64 are written with. */
  static readonly ALL = [/^[\w.~+/=%\\:-]*$/, /^[^\0- "[\]{}]*$/, /^[^\r\n]*$/].map((all) => new Alphabet(all));

  readonly #inLine: Uint8Array;

  private constructor(readonly pattern: RegExp) {
    this.#inLine = Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));
  }

  /** This one, or the narrowest that has the value's characters too. */
  widenedFor(value: ByteString): Alphabet {
    const oneLine = value.replace(/[\r\n]/g, '');
    return Alphabet.ALL.slice(Alphabet.ALL.indexOf(this)).find(({ pattern }) => pattern.test(oneLine)) as Alphabet;
  }

  /** Line breaks count too, since base64 is wrapped and a value can have several lines. */
  has(byte: number): boolean {
    return byte >= 0 && (this.#inLine[byte] === 1 || byte === 0x0a || byte === 0x0d);
  }

  /** Whether the character at `at` is in a run of at least `length` of these. */
  hasRunAt(text: ByteString, at: number, length: number): boolean {
    let [start, end] = [at, at];
    while (end - start < length && end < text.length && this.has(text.charCodeAt(end))) end++;
    while (end - start < length && start > 0 && this.has(text.charCodeAt(start - 1))) start--;
    return end - start === length;
  }

  /** Where the run starts that ends the text's last line. It is followed back for `most` characters. */
  trailingRunStart(text: ByteString, most: number): number {
    const floor = Math.max(0, text.length - most);
    let start = text.length;
    while (start > floor && this.#inLine[text.charCodeAt(start - 1)] === 1) start--;
    return start;
  }
}
