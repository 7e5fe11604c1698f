import { createHash } from 'node:crypto';
import { Refusal } from '../../errors.ts';
import { ALGORITHM } from './claim.ts';
import { type Pen, sha256 } from './sign.ts';

/** Accounts for the bytes that are held. */
export interface Room {
  /** A chunk of this size is about to be gathered. */
  reserve(bytes: number): Refusal | undefined;
  release(bytes: number): void;
}

const CHUNK_HEAD = /^([\da-fA-F]{1,16});chunk-signature=[\da-f]{64}\r\n$/;
const MAX_HEAD_BYTES = 99;
const MAX_TAIL_BYTES = 8192;
/** minio-go ends its trailers with a bare line feed and an empty line. */
const TRAILERS = /^(.*\n)?(x-amz-trailer-signature: ?)[\da-f]{64}([\r\n]*)$/s;
const NO_HEADERS = sha256('');

/**
 * Signs an `aws-chunked` body again. Each signature covers the one before it and stands ahead of its data, so one
 * chunk is held at a time. Signatures have one length, and so the body keeps its own.
 */
export class ChunkSigner {
  readonly #pen: Pen;
  readonly #room: Room;
  readonly #hasTrailers: boolean;
  #previous: string;
  #reading: 'head' | 'data' | 'break' | 'tail' = 'head';
  #text = '';
  #sizeAsSent = '';
  #data: Buffer = Buffer.alloc(0);
  #filled = 0;

  constructor(pen: Pen, seed: string, hasTrailers: boolean, room: Room) {
    this.#pen = pen;
    this.#previous = seed;
    this.#hasTrailers = hasTrailers;
    this.#room = room;
  }

  /** Gives what can be sent now. */
  write(input: Buffer): Buffer[] | Refusal {
    const output: Buffer[] = [];
    for (let at = 0; at < input.length;) {
      if (this.#reading === 'data') {
        const copied = input.copy(this.#data, this.#filled, at);
        at += copied;
        this.#filled += copied;
        if (this.#filled === this.#data.length) this.#reading = 'break';
        continue;
      }
      const lineEnd = input.indexOf(0x0a, at) + 1 || input.length;
      if (this.#text.length + lineEnd - at > (this.#reading === 'tail' ? MAX_TAIL_BYTES : MAX_HEAD_BYTES))
        return BROKEN;
      this.#text += input.toString('latin1', at, lineEnd);
      at = lineEnd;
      if (this.#reading === 'tail' || input[at - 1] !== 0x0a) continue;
      const refusal = this.#reading === 'head' ? this.#startChunk() : this.#endChunk(output);
      if (refusal) return refusal;
      this.#text = '';
    }
    return output;
  }

  /** The last, empty chunk is signed only now, so that a body which broke off is never a whole one. */
  end(): Buffer[] | Refusal {
    if (this.#reading !== 'tail') return BROKEN;
    const head = this.#signedHead(Buffer.alloc(0));
    if (!this.#hasTrailers) return this.#text === '\r\n' ? [Buffer.from(`${head}\r\n`)] : BROKEN;
    const [, trailers = '', label, ending] = TRAILERS.exec(this.#text) ?? [];
    if (!label) return BROKEN;
    const lines = trailers.split(/[\r\n]+/).filter((line) => line !== '');
    const digest = sha256(lines.map((line) => `${line}\n`).join(''));
    const signature = this.#pen(`${ALGORITHM}-TRAILER`, this.#previous, digest);
    return [Buffer.from(`${head}${trailers}${label}${signature}${ending}`, 'latin1')];
  }

  #startChunk(): Refusal | undefined {
    const [, sizeAsSent] = CHUNK_HEAD.exec(this.#text) ?? [];
    if (!sizeAsSent) return BROKEN;
    const size = Number.parseInt(sizeAsSent, 16);
    const refusal = this.#room.reserve(size);
    if (refusal) return refusal;
    this.#sizeAsSent = sizeAsSent;
    this.#data = Buffer.allocUnsafe(size);
    this.#filled = 0;
    this.#reading = size > 0 ? 'data' : 'tail';
    return undefined;
  }

  #endChunk(output: Buffer[]): Refusal | undefined {
    if (this.#text !== '\r\n') return BROKEN;
    output.push(Buffer.from(this.#signedHead(this.#data)), this.#data, Buffer.from('\r\n'));
    this.#room.release(this.#data.length);
    this.#reading = 'head';
    return undefined;
  }

  #signedHead(data: Buffer): string {
    const digest = createHash('sha256').update(data).digest('hex');
    this.#previous = this.#pen(`${ALGORITHM}-PAYLOAD`, this.#previous, NO_HEADERS, digest);
    return `${this.#sizeAsSent};chunk-signature=${this.#previous}\r\n`;
  }
}

const BROKEN = new Refusal(
  400,
  'malformed_body',
  'The body is not the signed aws-chunked stream that its x-amz-content-sha256 says.',
  'Have an AWS SDK frame it, or send it with UNSIGNED-PAYLOAD.',
);
