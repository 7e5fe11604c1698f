import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { Client, Dispatcher } from 'undici';
import { codeOf, messageOf } from '../../errors.ts';
import { toBytes } from '../../redact/plaintext.ts';
import { BatchedSocket, type SocketWatcher } from './batched-socket.ts';
import { KEEP_ALIVE_MS, type Outbound, type Receiver, upstreamBroke } from './link.ts';

/** The client alone. The package's index also loads fetch, caches and mocks, which would run beside the keys. */
const UndiciClient: typeof Client = createRequire(import.meta.url)('undici/lib/dispatcher/client.js');

type Controller = Dispatcher.DispatchController;

/** Never dialed. */
const ORIGIN = new URL('http://upstream');

const INTERIM = /^HTTP\/1\.[01] (10[02-9])[^\r\n]*\r\n(?:[^\r\n]+\r\n)*\r\n/;

export interface LinkOwner {
  /** The link has finished a request and can take another. */
  onIdle(link: Http1Link): void;
  onClosed(link: Http1Link): void;
}

/**
 * One HTTP/1.1 connection, carrying one request at a time. undici gets the one socket and can dial no other, so it
 * can neither go around the guard nor send a request again.
 */
export class Http1Link implements Dispatcher.DispatchHandler, SocketWatcher {
  readonly socket: Socket;
  /** What its owner knows it by. */
  readonly key: string;
  readonly #wire: BatchedSocket;
  readonly #client: Client;
  readonly #owner: LinkOwner;
  #receiver: Receiver | undefined;
  #method = '';
  #unsent: (() => void) | undefined;
  #isAwaitingReply = true;
  #controller: Controller | undefined;

  constructor(socket: Socket, key: string, maxHeaderSize: number, owner: LinkOwner) {
    this.socket = socket;
    this.key = key;
    this.#owner = owner;
    this.#wire = new BatchedSocket(socket, this);
    let handedOver = false;
    this.#client = new UndiciClient(ORIGIN, {
      maxHeaderSize,
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: KEEP_ALIVE_MS,
      // It is never given a second request. Told so, it would report being busy and free again after each.
      pipelining: 2,
      // Or a variable could swap in an experimental parser.
      useMilo: false,
      connect: (_, callback) =>
        queueMicrotask(() => {
          if (handedOver) return callback(new Error('the connection has closed'), null);
          handedOver = true;
          callback(null, this.#wire as unknown as Socket);
        }),
    });
  }

  /** `unsent` is called, in place of a failure, if the connection turns out to be closed before a byte is written. */
  send({ method, target, headers, body, webSocket }: Outbound, receiver: Receiver, unsent?: () => void): void {
    this.#receiver = receiver;
    this.#method = method;
    this.#unsent = unsent;
    this.#isAwaitingReply = true;
    const request = {
      method,
      path: target,
      headers: headers as string[],
      body: body ?? null,
      blocking: false,
      upgrade: webSocket ? 'websocket' : null,
      // TLS is not undici's job here. Left out, this would be worked out from each request's Host.
      servername: '',
    };
    this.#client.dispatch(request, this);
  }

  resume(): void {
    this.#controller?.resume();
  }

  abort(): void {
    this.#controller?.abort(new Error('the call has ended'));
  }

  onRequestStart(controller: Controller): void {
    this.#controller = controller;
    this.#unsent = undefined;
    this.#receiver?.onFlow(this, true);
  }

  /** The parsed headers have lost their order and letter case, so the raw ones are passed on. */
  onResponseStart(controller: Controller, status: number, _parsed: unknown, statusText = ''): void {
    if (status <= 101) return controller.abort(new Error(`its status is ${status}`));
    const headers = toStrings(controller.rawHeaders as Buffer[]);
    // They are views of Node's shared pool, and a long reply would keep 64 KiB of that from the collector.
    controller.rawHeaders = null;
    if (status < 200) return this.#receiver?.onInterim(status, headers);
    this.#isAwaitingReply = false;
    this.#receiver?.onHead(status, statusText === 'OK' ? statusText : toBytes(statusText), headers);
  }

  onRequestUpgrade({ rawHeaders }: Controller, status: number): void {
    const receiver = this.#receiver;
    this.#release();
    receiver?.onSwitch(status, toStrings(rawHeaders as Buffer[]), this.socket, this.#wire.detach());
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (chunk.length > 0 && !this.#receiver?.onData(chunk)) controller.pause();
  }

  onResponseEnd(controller: Controller): void {
    // undici takes a reset for the end of a body that has no length.
    if (this.#wire.errored) return this.onResponseError(controller, this.#wire.errored);
    this.#receiver?.onEnd(toStrings(controller.rawTrailers as Buffer[]));
    this.#release();
    this.#owner.onIdle(this);
  }

  onResponseError(_controller: Controller, error: Error): void {
    const receiver = this.#receiver;
    const unsent = this.socket.destroyed || this.#wire.destroyed ? this.#unsent : undefined;
    this.#release();
    this.socket.destroy();
    if (unsent) unsent();
    else receiver?.onFail(upstreamBroke(this.#method, `${codeOf(error) ?? error.name}: ${messageOf(error)}`));
  }

  #release(): void {
    this.#receiver = this.#unsent = this.#controller = undefined;
  }

  onSocketClosed(): void {
    this.#owner.onClosed(this);
  }

  /** Some servers send `100 Continue` unasked, and undici fails the request for it. So it is taken out. */
  beforeReading(): void {
    const chunk = this.#isAwaitingReply && this.#wire.read();
    if (!chunk) return;
    const hints: Buffer[] = [];
    let from = 0;
    while (chunk[from + 9] === 0x31) {
      const [head, status] = INTERIM.exec(chunk.toString('latin1', from, from + 4096)) ?? [];
      if (!head) break;
      if (status !== '100') hints.push(chunk.subarray(from, from + head.length));
      from += head.length;
    }
    this.#wire.unshift(from === 0 ? chunk : Buffer.concat([...hints, chunk.subarray(from)]));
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
