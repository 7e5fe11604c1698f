import { setImmediate as nextTurn } from 'node:timers/promises';
import { blankOut, type Match, type Matcher } from './matcher.ts';
import type { ByteString } from './plaintext.ts';
import { endsInWrap } from './wrapping.ts';

const EMPTY: Buffer = Buffer.alloc(0);
/** Text that is dense with escapes takes some milliseconds for this much. */
const BYTES_PER_TURN = 64 * 1024;

/** Blanks out secrets in one reply, also where they are split across chunks. Lengths never change. */
export class Scrubber {
  /** The secrets that were found. */
  echoed: Set<string> | undefined;
  /**
   * What the next chunk is matched with, as it arrived: the bytes held back and, in wrapped base64, the lines before
   * them. Those have left, since a finished line is never delayed, but the rest of a secret in them can be blanked.
   */
  #seen: ByteString = '';
  /** The bytes held back, as they will leave. */
  #held: Buffer = EMPTY;

  /** `matcher` is replaced when a key is rotated during the reply. */
  constructor(public matcher: Matcher) {}

  /** What can be passed on now. The chunk's first `finished` bytes end a message, and are not held back. */
  push(chunk: Buffer, finished = 0): Buffer {
    const text = this.#seen + chunk.toString('latin1');
    const gone = this.#seen.length - this.#held.length;
    const matches = this.#find(text);
    let bytes = chunk;
    if (matches.length > 0 || this.#held.length > 0)
      bytes = blankOut(Buffer.concat([this.#held, chunk]), matches, gone);

    const unfinished = finished === chunk.length && finished > 0 ? text.length : this.matcher.unfinishedFrom(text);
    const cut = finished > 0 ? Math.max(unfinished, this.#seen.length + finished) : unfinished;
    const endsMessage = finished > 0 && cut === this.#seen.length + finished;
    this.#seen = text.slice(!endsMessage && endsInWrap(text, cut) ? Math.max(0, cut - this.matcher.reach) : cut);
    this.#held = cut === text.length ? EMPTY : bytes.subarray(cut - gone);
    return cut === text.length ? bytes : bytes.subarray(0, cut - gone);
  }

  /** Scrubs a whole message. A long one takes several turns of the event loop, and the next must wait for it. */
  message(payload: Buffer): Buffer | Promise<Buffer> {
    return payload.length <= BYTES_PER_TURN ? this.push(payload, payload.length) : this.#inTurns(payload);
  }

  async #inTurns(payload: Buffer): Promise<Buffer> {
    const bytes = Buffer.from(payload);
    for (let at = 0; at < payload.length; at += BYTES_PER_TURN) {
      await nextTurn();
      const from = Math.max(0, at - this.matcher.reach);
      blankOut(bytes.subarray(from), this.#find(payload.toString('latin1', from, at + BYTES_PER_TURN)));
    }
    return bytes;
  }

  flush(): Buffer {
    const held = this.#held;
    this.#seen = '';
    this.#held = EMPTY;
    return held;
  }

  /** Scrubs a header name, a header value or a status text. */
  field(text: ByteString): ByteString {
    const matches = this.#find(text);
    return matches.length === 0 ? text : blankOut(Buffer.from(text, 'latin1'), matches).toString('latin1');
  }

  #find(text: ByteString): Match[] {
    const matches = this.matcher.find(text);
    for (const { owner } of matches) {
      this.echoed ??= new Set();
      this.echoed.add(owner);
    }
    return matches;
  }
}
