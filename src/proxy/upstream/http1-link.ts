import type { Socket } from 'node:net';
import { Client, type Dispatcher } from 'undici';
import { codeOf, messageOf } from '../../errors.ts';
import { toBytes } from '../../redact/plaintext.ts';
import { BatchedSocket } from './batched-socket.ts';
import { type Outbound, type Receiver, upstreamBroke } from './link.ts';

const KEEP_ALIVE_MS = 30_000;
const CONTINUE = /^HTTP\/1\.[01] 100[^\r\n]*\r\n(?:[^\r\n]+\r\n)*\r\n/;

export interface LinkOwner {
  /** The link has finished a request and can take another. */
  onIdle(link: Http1Link): void;
}

/**
 * One HTTP/1.1 connection, carrying one request at a time. undici gets the one socket and can dial no other, so it
 * can neither go around the guard nor send a request again.
 */
export class Http1Link implements Dispatcher.DispatchHandler {
  readonly socket: Socket;
  readonly #wire: BatchedSocket;
  readonly #client: Client;
  readonly #owner: LinkOwner;
  #receiver: Receiver | undefined;
  #method = '';
  #unsent: (() => void) | undefined;
  #awaitingHead = false;
  #abort: ((error?: Error) => void) | undefined;
  #resume: (() => void) | undefined;

  constructor(socket: Socket, maxHeaderSize: number, owner: LinkOwner) {
    this.socket = socket;
    this.#owner = owner;
    this.#wire = new BatchedSocket(socket, () => this.#awaitingHead && this.#skipContinue());
    let handedOver = false;
    this.#client = new Client('http://upstream', {
      maxHeaderSize,
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: KEEP_ALIVE_MS,
      connect: (_, callback) =>
        queueMicrotask(() => {
          if (handedOver) return callback(new Error('the connection has closed'), null);
          handedOver = true;
          callback(null, this.#wire as unknown as Socket);
        }),
    });
  }

  /** `unsent` is called, in place of a failure, if the connection turns out to be closed before a byte is written. */
  send({ method, target, headers, body }: Outbound, receiver: Receiver, unsent?: () => void): void {
    this.#receiver = receiver;
    this.#method = method;
    this.#unsent = unsent;
    this.#client.dispatch({ method, path: target, headers: headers as string[], body: body ?? null }, this);
  }

  resume(): void {
    this.#resume?.();
  }

  abort(): void {
    this.#abort?.();
  }

  onConnect(abort: (error?: Error) => void): void {
    this.#abort = abort;
    this.#unsent = undefined;
    this.#awaitingHead = true;
    this.#receiver?.onFlow(this, true);
  }

  onResponseStarted(): void {
    this.#awaitingHead = false;
  }

  onHeaders(status: number, headers: Buffer[], resume: () => void, statusText: string): boolean {
    this.#resume = resume;
    if (status === 101) this.#abort?.(new Error('it switched protocols unasked'));
    else if (status < 200) this.#receiver?.onInterim(status, toStrings(headers));
    else this.#receiver?.onHead(status, statusText === 'OK' ? statusText : toBytes(statusText), toStrings(headers));
    return true;
  }

  onData(chunk: Buffer): boolean {
    return chunk.length === 0 || (this.#receiver?.onData(chunk) ?? false);
  }

  onComplete(trailers: string[] | null): void {
    // undici takes a reset for the end of a body that has no length.
    if (this.#wire.errored) return this.onError(this.#wire.errored);
    this.#receiver?.onEnd(toStrings((trailers ?? []) as unknown as Buffer[]));
    this.#release();
    this.#owner.onIdle(this);
  }

  onError(error: Error): void {
    const receiver = this.#receiver;
    const unsent = this.socket.destroyed || this.#wire.destroyed ? this.#unsent : undefined;
    this.#release();
    this.socket.destroy();
    if (unsent) unsent();
    else receiver?.onFail(upstreamBroke(this.#method, `${codeOf(error) ?? error.name}: ${messageOf(error)}`));
  }

  #release(): void {
    this.#receiver = this.#unsent = this.#abort = this.#resume = undefined;
  }

  /** Some servers send `100 Continue` unasked, and undici fails the request for it. */
  #skipContinue(): void {
    const chunk = this.#wire.read();
    if (!chunk) return;
    let from = 0;
    while (chunk[from + 9] === 0x31) {
      const interim = CONTINUE.exec(chunk.toString('latin1', from, from + 4096));
      if (!interim) break;
      from += interim[0].length;
    }
    if (from < chunk.length) this.#wire.unshift(from === 0 ? chunk : chunk.subarray(from));
  }
}

/** The fields are nearly always views of one chunk, and one conversion of that costs less than one for each. */
function toStrings(fields: readonly Buffer[]): string[] {
  const [first] = fields;
  const last = fields.at(-1);
  if (!first || !last) return [];
  const { buffer, byteOffset: from } = first;
  const to = last.buffer === buffer ? Math.max(from, last.byteOffset + last.length) : from;
  const text = Buffer.from(buffer, from, to - from).toString('latin1');
  return fields.map((field) => {
    const start = field.byteOffset;
    const inside = field.buffer === buffer && start >= from && start + field.length <= to;
    return inside ? text.slice(start - from, start - from + field.length) : field.toString('latin1');
  });
}
