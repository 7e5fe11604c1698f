import { Transform, type TransformCallback } from 'node:stream';
import { createUnzip } from 'node:zlib';
import type { Exchange } from '../exchange.ts';

/** gRPC, gRPC-Web and Connect streams: each message has a flag byte and a length before it. */
export const FRAMED_TYPE = /^application\/(grpc(?!-web-text)|connect\+)/i;
/** The same in base64, where a compressed message cannot be read. */
export const BASE64_TYPE = /^application\/grpc-web-text/i;
export const MESSAGE_ENCODING = ['grpc-encoding', 'connect-content-encoding'];
export const MESSAGE_ACCEPT_ENCODING = ['grpc-accept-encoding', 'connect-accept-encoding'];

const PREFIX_BYTES = 5;
const COMPRESSED = 1;

/** Follows the prefixes through a stream, to tell where messages end. */
export class MessageFrames {
  /** The current message's prefix, as far as it has come. */
  readonly prefix = Buffer.alloc(PREFIX_BYTES);
  #prefixBytes = 0;
  #remaining = 0;

  get inPrefix(): boolean {
    return this.#prefixBytes < PREFIX_BYTES;
  }

  /** Whether the last step ended a message, or none has begun. */
  get between(): boolean {
    return this.#prefixBytes === 0;
  }

  get compressed(): boolean {
    return ((this.prefix[0] as number) & COMPRESSED) !== 0;
  }

  /** Steps over what the chunk has of the current prefix or message, and gives the position after it. */
  step(chunk: Buffer, from: number): number {
    let to: number;
    if (this.inPrefix) {
      to = from + chunk.copy(this.prefix, this.#prefixBytes, from);
      this.#prefixBytes += to - from;
      this.#remaining = this.prefix.readUInt32BE(1);
    } else {
      to = Math.min(chunk.length, from + this.#remaining);
      this.#remaining -= to - from;
    }
    if (!this.inPrefix && this.#remaining === 0) this.#prefixBytes = 0;
    return to;
  }

  /** How many bytes of the chunk belong to finished messages, or `undefined` if a message in it is compressed. */
  finishedIn(chunk: Buffer): number | undefined {
    let finished = 0;
    for (let at = 0; at < chunk.length;) {
      at = this.step(chunk, at);
      if (this.compressed) return undefined;
      if (this.between) finished = at;
    }
    return finished;
  }
}

/** Rewrites compressed messages as plain ones, which a client takes whatever encoding was announced. */
export class MessageInflater extends Transform {
  readonly #exchange: Exchange;
  readonly #frames = new MessageFrames();
  #parts: Buffer[] = [];
  #heldBytes = 0;
  #afterRead: (() => void) | undefined;

  constructor(exchange: Exchange) {
    super();
    this.#exchange = exchange;
  }

  override _transform(chunk: Buffer, _: string, done: TransformCallback): void {
    for (let at = 0; at < chunk.length;) {
      const part = chunk.subarray(at, this.#frames.step(chunk, at));
      at += part.length;
      if (!this.#frames.compressed) this.push(part);
      else if (!this.#hold(part)) return;
      else if (this.#frames.between) return this.#inflate(() => this._transform(chunk.subarray(at), _, done));
    }
    done();
  }

  override _flush(done: TransformCallback): void {
    done(this.#frames.between ? null : Object.assign(new Error(), { code: 'it ends inside a message' }));
  }

  override _read(size: number): void {
    const next = this.#afterRead;
    this.#afterRead = undefined;
    super._read(size);
    next?.();
  }

  /** One small chunk can hold many messages that are each large, so each waits until the one before it is read. */
  #whenRead(next: () => void): void {
    if (this.readableLength < this.readableHighWaterMark) next();
    else this.#afterRead = next;
  }

  #hold(part: Buffer): boolean {
    this.#parts.push(part);
    this.#heldBytes += part.length;
    return this.#exchange.holdMessage(part.length, this.#heldBytes);
  }

  /** The length goes first, so the plain message is held whole, and counts as memory until it is passed on. */
  #inflate(next: () => void): void {
    const exchange = this.#exchange;
    const message = Buffer.concat(this.#parts);
    const parts: Buffer[] = [];
    let length = 0;
    this.#parts = [];
    this.#heldBytes = 0;
    const unzip = createUnzip()
      .on('error', (error) => this.destroy(error))
      .on('data', (part: Buffer) => {
        parts.push(part);
        length += part.length;
        if (!exchange.holdMessage(part.length, length)) unzip.destroy();
      })
      .on('end', () => {
        exchange.release(message.length);
        message[0] = (message[0] as number) & ~COMPRESSED;
        message.writeUInt32BE(length, 1);
        this.push(message.subarray(0, PREFIX_BYTES));
        this.#passOn(parts, next);
      });
    unzip.end(message.subarray(PREFIX_BYTES));
  }

  /** One part in each turn of the event loop, since each is scrubbed as it goes. */
  #passOn(parts: Buffer[], next: () => void): void {
    if (this.destroyed) return;
    const part = parts.shift();
    if (part) {
      this.#exchange.release(part.length);
      this.push(part);
    }
    this.#whenRead(parts.length === 0 ? next : () => setImmediate(() => this.#passOn(parts, next)));
  }
}
