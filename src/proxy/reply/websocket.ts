import { Transform, type TransformCallback } from 'node:stream';
import type { Receiver } from 'ws';
import { messageOf, type Problem, Refusal, toProblem } from '../../errors.ts';
import { onDemand } from '../../on-demand.ts';
import type { Exchange } from '../exchange.ts';
import { malformed } from '../refusals.ts';
import { upstreamBroke } from '../upstream/link.ts';

const ws = onDemand<typeof import('ws')>('ws');

const OPCODE = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
const NO_STATUS = 1005;
const POLICY_VIOLATION = 1008;
const INTERNAL_ERROR = 1011;
const MAX_PIECES = 1024 * 1024;
/** What a fragment or chunk costs to hold, however short it is. */
const PIECE_BYTES = 128;

/** Gives the payload to send on, or `undefined` once it has refused the exchange. */
export type Rewrite = (payload: Buffer, isText: boolean) => Buffer | Promise<Buffer> | undefined;

interface Message {
  readonly opcode: number;
  readonly payload: Buffer;
  readonly closeCode: number;
}

function frame(opcode: number, payload: Buffer, fromClient: boolean): Buffer[] {
  return ws().Sender.frame(payload, { fin: true, opcode, mask: fromClient, readOnly: true, rsv1: false });
}

const closePayload = (code: number, reason: Buffer): Buffer =>
  code === NO_STATUS ? reason : Buffer.concat([Buffer.from([code >> 8, code & 0xff]), reason]);

/** Tells the agent why its WebSocket ends. */
export function closeFrame({ status, code }: Problem): Buffer {
  const payload = closePayload(status >= 500 ? INTERNAL_ERROR : POLICY_VIOLATION, Buffer.from(`standin: ${code}`));
  return Buffer.concat(frame(OPCODE.close, payload, false));
}

/** One direction of a WebSocket, read message by message so that a key cannot hide between fragments. */
export class MessageFilter extends Transform {
  readonly #exchange: Exchange;
  readonly #fromClient: boolean;
  readonly #rewrite: Rewrite;
  readonly #receiver: Receiver;
  /** Those that the current chunk finished, last first once they are being passed on. */
  readonly #messages: Message[] = [];
  #frames: Buffer[] = [];
  #passing = false;
  /** Of the unfinished message, with the chunks that its fragments keep alive. */
  #unfinishedBytes = 0;
  /** Of finished messages that the other side has not taken. */
  #leavingBytes = 0;
  #reservedBytes = 0;

  constructor(exchange: Exchange, fromClient: boolean, rewrite: Rewrite) {
    super();
    this.#exchange = exchange;
    this.#fromClient = fromClient;
    this.#rewrite = rewrite;
    const take = (opcode: number, payload: Buffer, closeCode = NO_STATUS): void => {
      this.#messages.push({ opcode, payload, closeCode });
      this.#leavingBytes += payload.length;
      // A control frame can come in the middle of a message.
      if (opcode < OPCODE.close) this.#unfinishedBytes = 0;
    };
    this.on('resume', () => process.nextTick(this.#releaseTaken));
    this.#receiver = new (ws().Receiver)({
      isServer: fromClient,
      maxPayload: exchange.limits.messageBytes,
      maxFragments: MAX_PIECES,
      maxBufferedChunks: MAX_PIECES,
    })
      .on('message', (payload: Buffer, isBinary: boolean) => take(isBinary ? OPCODE.binary : OPCODE.text, payload))
      .on('ping', (payload: Buffer) => take(OPCODE.ping, payload))
      .on('pong', (payload: Buffer) => take(OPCODE.pong, payload))
      .on('conclude', (code: number, reason: Buffer) => take(OPCODE.close, reason, code))
      .on('error', (error) =>
        exchange.refuse(fromClient ? malformed(messageOf(error)) : upstreamBroke('', messageOf(error))),
      );
  }

  override _transform(chunk: Buffer, _: string, done: TransformCallback): void {
    const receiver = this.#receiver;
    this.#exchange.guard(() => {
      receiver.write(chunk);
      this.#unfinishedBytes =
        receiver._fragments.length > 0 ? this.#unfinishedBytes + chunk.length : receiver._bufferedBytes;
      this.#messages.reverse();
      this.#passing = true;
      this.#account();
      this.#passOn(done);
    });
  }

  override _read(size: number): void {
    super._read(size);
    if (this.#leavingBytes > 0) process.nextTick(this.#releaseTaken);
  }

  #passOn(done: TransformCallback): void {
    const exchange = this.#exchange;
    while (this.#messages.length > 0 && !exchange.closed) {
      const { opcode, payload, closeCode } = this.#messages.pop() as Message;
      const add = (ready: Buffer): void =>
        void this.#frames.push(...frame(opcode, closePayload(closeCode, ready), this.#fromClient));
      const ready = this.#rewrite(payload, opcode === OPCODE.text);
      if (ready instanceof Promise) {
        ready
          .then(add)
          .then(() => this.#passOn(done))
          .catch((error: unknown) => exchange.refuse(toProblem(error)));
        return;
      }
      if (ready) add(ready);
    }
    if (exchange.closed) return;
    if (this.#frames.length > 0) this.push(Buffer.concat(this.#frames));
    this.#frames = [];
    this.#passing = false;
    this.#releaseTaken();
    done();
  }

  /** A pipe pauses its source for as long as the socket has much to write. */
  readonly #releaseTaken = (): void => {
    if (this.#passing || this.isPaused() || this.readableLength > 0) return;
    this.#leavingBytes = 0;
    this.#account();
  };

  #account(): void {
    const pieces = this.#receiver._fragments.length + this.#receiver._buffers.length;
    const more = this.#unfinishedBytes + pieces * PIECE_BYTES + this.#leavingBytes - this.#reservedBytes;
    this.#reservedBytes += more;
    if (more > 0) this.#exchange.holdMessage(more, 0);
    else this.#exchange.release(-more);
  }
}

export const UNASKED_EXTENSION = new Refusal(
  502,
  'undecodable_reply',
  'The API switched to a protocol or WebSocket extension that was not offered, and that cannot be checked for secrets.',
  "Report it to the API's provider.",
  false,
);
