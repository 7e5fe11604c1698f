import { Transform, type TransformCallback } from 'node:stream';
import { Receiver, Sender } from 'ws';
import { messageOf, type Problem, Refusal } from '../../errors.ts';
import type { Exchange } from '../exchange.ts';
import { malformed } from '../refusals.ts';
import { upstreamBroke } from '../upstream/link.ts';

const OPCODE = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
const NO_STATUS = 1005;
const POLICY_VIOLATION = 1008;
const INTERNAL_ERROR = 1011;
const MAX_PIECES = 1024 * 1024;

/** Gives the payload to send on, or `undefined` once it has refused the exchange. */
export type Rewrite = (payload: Buffer, isText: boolean) => Buffer | undefined;

function frame(opcode: number, payload: Buffer, fromClient: boolean): Buffer[] {
  return Sender.frame(payload, { fin: true, opcode, mask: fromClient, readOnly: true, rsv1: false });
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
  readonly #receiver: Receiver;
  #frames: Buffer[] = [];
  /** Bytes of the unfinished message. */
  #heldBytes = 0;

  constructor(exchange: Exchange, fromClient: boolean, rewrite: Rewrite) {
    super();
    this.#exchange = exchange;
    const pass = (opcode: number, payload: Buffer, lead = (rest: Buffer): Buffer => rest): void => {
      const ready = exchange.closed ? undefined : rewrite(payload, opcode === OPCODE.text);
      if (ready) this.#frames.push(...frame(opcode, lead(ready), fromClient));
      // A control frame can come in the middle of a message.
      const freed = opcode < OPCODE.close ? this.#heldBytes : Math.min(this.#heldBytes, payload.length + 6);
      this.#heldBytes -= freed;
      exchange.release(freed);
    };
    this.#receiver = new Receiver({
      isServer: fromClient,
      maxPayload: exchange.limits.messageBytes,
      maxFragments: MAX_PIECES,
      maxBufferedChunks: MAX_PIECES,
    })
      .on('message', (payload: Buffer, isBinary: boolean) => pass(isBinary ? OPCODE.binary : OPCODE.text, payload))
      .on('ping', (payload: Buffer) => pass(OPCODE.ping, payload))
      .on('pong', (payload: Buffer) => pass(OPCODE.pong, payload))
      .on('conclude', (code: number, reason: Buffer) => pass(OPCODE.close, reason, (rest) => closePayload(code, rest)))
      .on('error', (error) =>
        exchange.refuse(fromClient ? malformed(messageOf(error)) : upstreamBroke('', messageOf(error))),
      );
  }

  override _transform(chunk: Buffer, _: string, done: TransformCallback): void {
    this.#heldBytes += chunk.length;
    if (!this.#exchange.holdMessage(chunk.length, 0)) return;
    this.#exchange.guard(() => this.#receiver.write(chunk, () => done()));
    if (this.#frames.length > 0) this.push(Buffer.concat(this.#frames));
    this.#frames = [];
  }
}

export const UNASKED_EXTENSION = new Refusal(
  502,
  'undecodable_reply',
  'The API switched to a protocol or WebSocket extension that was not offered, and that cannot be checked for secrets.',
  "Report it to the API's provider.",
  false,
);
