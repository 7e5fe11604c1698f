import { createHash, timingSafeEqual } from 'node:crypto';
import { inspect } from 'node:util';

/** One character per byte, the way Node hands over header values and request targets. */
export type ByteString = string;

export const toBytes = (text: string): ByteString => Buffer.from(text).toString('latin1');
export const toText = (bytes: ByteString): string => Buffer.from(bytes, 'latin1').toString();

export function maskOf(text: string): string {
  // The tail lands inside JSON and shell text, so it is shown only when it cannot be syntax.
  return `****${text.length >= 16 ? text.slice(-4).replace(/[^\w.~+/=-]/g, '*') : ''}`;
}

/** A secret in the clear. It prints and serialises as its mask; `reveal()` is the only way to its bytes. */
export class Plaintext {
  readonly #bytes: ByteString;
  readonly mask: string;

  constructor(text: string) {
    this.#bytes = toBytes(text);
    this.mask = maskOf(text);
  }

  reveal(): ByteString {
    return this.#bytes;
  }

  equals(other: Plaintext): boolean {
    const digest = (value: Plaintext): Buffer => createHash('sha256').update(value.#bytes).digest();
    return timingSafeEqual(digest(this), digest(other));
  }

  toString(): string {
    return this.mask;
  }

  toJSON(): string {
    return this.mask;
  }

  [inspect.custom](): string {
    return this.mask;
  }
}
