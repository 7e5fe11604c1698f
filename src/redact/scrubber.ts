import { setImmediate as nextTurn } from 'node:timers/promises';
import { blankOut, type Matcher } from './matcher.ts';
import type { ByteString } from './plaintext.ts';

const EMPTY: Buffer = Buffer.alloc(0);
/** Text that is dense with escapes takes some milliseconds for this much. */
const BYTES_PER_TURN = 64 * 1024;

/** Blanks out secrets in one reply, also where they are split across chunks. Lengths never change. */
export class Scrubber {
  /** The secrets that were found. */
  echoed: Set<string> | undefined;
  /** The bytes held back: as they arrived, for matching, and as they will leave. */
  #heldText: ByteString = '';
  #held: Buffer = EMPTY;

  /** `matcher` is replaced when a key is rotated during the reply. */
  constructor(public matcher: Matcher) {}

  /** What can be passed on now. The chunk's first `finished` bytes end a message, and are not held back. */
  push(chunk: Buffer, finished = 0): Buffer {
    const text = this.#heldText + chunk.toString('latin1');
    const matches = this.matcher.find(text);
    let bytes = chunk;
    if (matches.length > 0 || this.#held.length > 0) bytes = blankOut(Buffer.concat([this.#held, chunk]), matches);
    for (const { owner } of matches) this.#note(owner);

    const unfinished = finished === chunk.length && finished > 0 ? text.length : this.matcher.unfinishedFrom(text);
    const cut = finished > 0 ? Math.max(unfinished, this.#heldText.length + finished) : unfinished;
    this.#heldText = text.slice(cut);
    this.#held = cut === text.length ? EMPTY : bytes.subarray(cut);
    return cut === text.length ? bytes : bytes.subarray(0, cut);
  }

  /** Scrubs a whole message. A long one takes several turns of the event loop, and the next must wait for it. */
  message(payload: Buffer): Buffer | Promise<Buffer> {
    return payload.length <= BYTES_PER_TURN ? this.push(payload, payload.length) : this.#inTurns(payload);
  }

  async #inTurns(payload: Buffer): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let at = 0; at < payload.length; at += BYTES_PER_TURN) {
      await nextTurn();
      parts.push(this.push(payload.subarray(at, at + BYTES_PER_TURN)));
    }
    return Buffer.concat([...parts, this.flush()]);
  }

  flush(): Buffer {
    const held = this.#held;
    this.#heldText = '';
    this.#held = EMPTY;
    return held;
  }

  /** Scrubs a header name, a header value or a status text. */
  field(text: ByteString): ByteString {
    const matches = this.matcher.find(text);
    if (matches.length === 0) return text;
    for (const { owner } of matches) this.#note(owner);
    return blankOut(Buffer.from(text, 'latin1'), matches).toString('latin1');
  }

  #note(owner: string): void {
    this.echoed ??= new Set();
    this.echoed.add(owner);
  }
}
