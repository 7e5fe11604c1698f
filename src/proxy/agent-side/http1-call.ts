import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough, type Readable } from 'node:stream';
import type { Refusal } from '../../errors.ts';
import { headerPairs, headerValues, isHeader, type RawHeaders, withoutHeaders } from '../../inject/request.ts';
import { Batch } from '../batch.ts';
import type { Call, CallWatcher, Tunnel } from '../call.ts';
import { REQUEST_TRAILERS } from '../refusals.ts';
import { type Connection, isUnframed } from './connections.ts';
import { rawHead } from './raw-reply.ts';
import { readWaiting } from './read-waiting.ts';

const EMPTY: Buffer = Buffer.alloc(0);
const SHORT_BODY_BYTES = 4096;

/** A call that came by HTTP/1.1. */
export class Http1Call implements Call {
  readonly source: string;
  readonly tunnel: Tunnel | undefined;
  readonly version: string;
  readonly upgrade: Call['upgrade'];
  readonly method: string;
  readonly target: string;
  readonly headers: RawHeaders;
  watcher: CallWatcher | undefined;

  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #connection: Connection;
  #upload: PassThrough | undefined;
  #bodyAsked = false;
  #held = false;
  #headSent = false;
  #last: Buffer | undefined;
  #watchingDrain = false;

  constructor(request: IncomingMessage, response: ServerResponse, connection: Connection, upgrade?: Call['upgrade']) {
    this.source = connection.source;
    this.tunnel = connection.tunnel;
    this.version = request.httpVersion;
    this.method = request.method as string;
    this.target = request.url as string;
    this.headers = request.rawHeaders;
    this.#request = request;
    this.#response = response;
    this.#connection = connection;
    this.upgrade = upgrade;
    connection.calls.push(this);
    response.sendDate = false;
  }

  claim(agent: string): Refusal | undefined {
    return this.#connection.all.claim(this.#connection, agent);
  }

  body(): Buffer | Readable | undefined {
    const request = this.#request;
    this.#bodyAsked = true;
    // Any other expectation than `100-continue` has been refused.
    if (this.version === '1.1' && !this.upgrade && this.#has('expect')) this.#response.writeContinue();
    if (request.complete && request.readableLength === 0) return undefined;
    if (request.complete && this.#has('content-length')) return readWaiting(request);
    request.once('end', () => request.rawTrailers.length > 0 && this.watcher?.refuse(REQUEST_TRAILERS));
    // A stream of its own, because whoever reads it destroys it when the API answers early, and the client still needs that answer.
    // In object mode, so that undici cannot measure it and turn a chunked body into one with a length.
    this.#upload = request
      .pipe(new PassThrough({ readableObjectMode: true, readableHighWaterMark: 2 }))
      .on('error', () => {});
    return this.#upload;
  }

  inform(status: number, headers: RawHeaders): void {
    const { socket } = this.#response;
    // A pipelined call has no socket until its turn. Interim replies are hints, so one that cannot go now is dropped.
    if (socket && !socket.writableNeedDrain && this.version === '1.1') socket.write(rawHead(status, headers), 'latin1');
  }

  head(status: number, statusText: string, headers: RawHeaders): void {
    // A client that waited for `100 Continue` in vain may skip its body, and its next request would be taken for that.
    if (this.#connection.closing || (!this.#bodyAsked && this.#has('expect'))) this.#response.shouldKeepAlive = false;
    this.#response.writeHead(status, statusText || (STATUS_CODES[status] ?? ''), this.#writable(status, headers));
    this.#hold();
  }

  write(chunk: Buffer): boolean {
    this.#headSent = true;
    if (this.#response.write(chunk)) return true;
    // After an upgrade request, `node:http` no longer passes the socket's events on.
    if (!this.#watchingDrain)
      (this.upgrade ? this.#connection.socket : this.#response).on('drain', () => this.watcher?.onDrain());
    this.#watchingDrain = true;
    return false;
  }

  end(chunk: Buffer, trailers: RawHeaders): void {
    if (trailers.length > 0) this.#response.addTrailers(headerPairs(trailers));
    this.#last = chunk;
    this.#discardUpload();
    this.#hold();
  }

  abort(): void {
    this.#headSent = true;
    this.#discardUpload();
    // What did arrive is delivered. Where no framing would show that the rest is missing, it is a reset.
    if (isUnframed(this)) this.#connection.reset();
    else this.#connection.socket.destroySoon();
    this.#connection.done(this);
  }

  switchProtocols(status: number, headers: RawHeaders): Socket {
    const { socket } = this.#connection;
    this.#response.detachSocket(socket);
    socket.write(rawHead(status, headers), 'latin1');
    return socket;
  }

  #has(header: string): boolean {
    return headerValues(this.headers, header).length > 0;
  }

  /** The head and the end wait until this turn of the event loop is over, so that a short reply is one write. */
  #hold(): void {
    if (!this.#held) Http1Call.#departures.add(this);
    this.#held = true;
  }

  static readonly #departures = new Batch<Http1Call>((calls) => {
    for (const call of calls) call.#release();
  });

  #release(): void {
    this.#held = false;
    if (this.#last) {
      this.#endWith(this.#last);
      this.#connection.done(this);
    } else if (!this.#headSent) this.write(EMPTY); // `flushHeaders` would write the head as UTF-8.
  }

  /** As text, a short body is joined to its head. `end` would make three pieces, which Node copies together twice. */
  #endWith(body: Buffer): void {
    const response = this.#response;
    const endsItself = body.length > 0 && !response.chunkedEncoding && this.method !== 'HEAD';
    if (this.#headSent || !endsItself || body.length > SHORT_BODY_BYTES) return void response.end(body);
    // Otherwise `write` corks the socket itself, and takes a tick to uncork it.
    const { socket } = response;
    socket?.cork();
    response.write(body.toString('latin1'), 'latin1', () => response.end());
    socket?.uncork();
  }

  /** Reading the rest lets a client that is still sending get to the reply. */
  #discardUpload(): void {
    if (!this.#upload) return;
    this.#request.unpipe().resume();
    this.#upload.destroy();
  }

  /** Steps around two habits of `writeHead`. */
  #writable(status: number, headers: RawHeaders): string[] {
    for (let index = 0; index < headers.length; index += 2) {
      const name = headers[index] as string;
      if (!isHeader(name, 'trailer') && !isHeader(name, 'content-disposition')) continue;
      const [length] = headerValues(headers, 'content-length');
      // It throws on a Trailer header where no trailer can follow,
      const chunked =
        length === undefined && this.version === '1.1' && this.method !== 'HEAD' && status !== 204 && status !== 304;
      // and it re-encodes a Content-Disposition that comes after Content-Length.
      const rest = withoutHeaders(headers, chunked ? [] : ['trailer', 'content-length']);
      return length === undefined ? rest : [...rest, 'Content-Length', length];
    }
    return headers as string[];
  }
}
