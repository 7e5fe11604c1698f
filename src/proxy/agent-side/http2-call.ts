import { constants, type IncomingHttpHeaders, performServerHandshake, type ServerHttp2Stream } from 'node:http2';
import { PassThrough, type Readable } from 'node:stream';
import type { Refusal } from '../../errors.ts';
import { headerValues, type RawHeaders, withHeader } from '../../inject/request.ts';
import { Batch } from '../batch.ts';
import type { Call, CallWatcher, Tunnel } from '../call.ts';
import { CONNECTION_WINDOW, dropListeners, sendHeaders, sessionOptions, withoutPseudoHeaders } from '../http2.ts';
import { watchSession } from '../http2-watchdog.ts';
import type { Limits } from '../limits.ts';
import { REQUEST_TRAILERS } from '../refusals.ts';
import type { Connection } from './connections.ts';
import { readWaiting } from './read-waiting.ts';

/** Header frames know no flow control, so an API could queue them without end for an agent that does not read. */
const MAX_INTERIM_REPLIES = 64;

/** Speaks HTTP/2 on a tunnel, and gives each stream to `handle`. */
export function serveHttp2(connection: Connection, limits: Limits, handle: (call: Call) => void): void {
  const options = sessionOptions(limits);
  const settings = { ...options.settings, maxConcurrentStreams: limits.streamsPerConnection };
  const session = performServerHandshake(connection.socket, { ...options, settings });
  // The session waits for this event, which a server socket that no `tls.Server` made never emits.
  connection.socket.emit('secureConnect');
  // HTTP/2 has no use for half a connection, and the session takes no notice of one.
  connection.socket.once('end', () => connection.close(connection.reasonClosed));
  session.setLocalWindowSize(CONNECTION_WINDOW);
  watchSession(session, connection.socket, limits);
  session.on('error', () => connection.close('The client broke the rules of HTTP/2, or reset the connection.'));
  session.on('stream', (stream, headers, flags, fields?: string[]) => {
    handle(
      new Http2Call(stream, headers, fields as string[], !(flags & constants.NGHTTP2_FLAG_END_STREAM), connection),
    );
  });
  connection.session = session;
}

/** The headers as HTTP/1.1 has them. A `host` that differs from `:authority` is kept, and gets the call refused. */
function asHttp1(headers: IncomingHttpHeaders, fields: RawHeaders): RawHeaders {
  let plain = withoutPseudoHeaders(fields);
  if (headers.cookie !== undefined) plain = withHeader(plain, 'cookie', headerValues(plain, 'cookie').join('; '));
  const authority = headers[':authority'];
  if (authority === undefined || headers.host === authority) return plain;
  return ['host', authority, ...plain];
}

/** A call that came as an HTTP/2 stream. */
class Http2Call implements Call {
  readonly version = '2';
  readonly upgrade = undefined;
  readonly source: string;
  readonly tunnel: Tunnel | undefined;
  readonly method: string;
  readonly target: string;
  readonly headers: RawHeaders;
  watcher: CallWatcher | undefined;

  readonly #stream: ServerHttp2Stream;
  readonly #connection: Connection;
  readonly #parsed: IncomingHttpHeaders;
  readonly #hasBody: boolean;
  #head: { readonly status: number; readonly headers: RawHeaders } | undefined;
  #trailers: RawHeaders = [];
  #interimReplies = 0;

  constructor(
    stream: ServerHttp2Stream,
    headers: IncomingHttpHeaders,
    fields: RawHeaders,
    hasBody: boolean,
    connection: Connection,
  ) {
    this.source = connection.source;
    this.tunnel = connection.tunnel;
    this.method = headers[':method'] as string;
    this.target = headers[':path'] ?? '';
    this.headers = asHttp1(headers, fields);
    this.#stream = stream;
    this.#connection = connection;
    this.#parsed = headers;
    this.#hasBody = hasBody;
    connection.calls.push(this);
    // `aborted` comes before the request's body is made to end, so a cut-off upload never looks whole to the API.
    const gone = (): void => this.watcher?.onGone('The client cancelled the stream.');
    stream.on('error', gone).on('aborted', gone);
    stream.on('close', () => {
      gone();
      connection.done(this);
      dropListeners(stream);
    });
    if (hasBody) stream.on('trailers', () => this.watcher?.refuse(REQUEST_TRAILERS));
  }

  claim(agent: string): Refusal | undefined {
    return this.#connection.all.claim(this.#connection, agent);
  }

  body(): Buffer | Readable | undefined {
    const stream = this.#stream;
    if (!this.#hasBody) return undefined;
    if (this.#parsed.expect !== undefined) this.inform(100, []);
    const { readableLength } = stream;
    if (readableLength > 0 && readableLength === Number(this.#parsed['content-length'])) return readWaiting(stream);
    // A stream of its own, because whoever reads it may destroy it, and the reply travels on this one.
    return stream.pipe(new PassThrough()).on('error', () => {});
  }

  inform(status: number, headers: RawHeaders): void {
    if (!this.#open || ++this.#interimReplies > MAX_INTERIM_REPLIES) return;
    sendHeaders({ ':status': status }, headers, (all) => this.#stream.additionalHeaders(all));
  }

  /** Held for this turn of the event loop: if the end comes with it, gRPC needs both in one frame. */
  head(status: number, _statusText: string, headers: RawHeaders): void {
    this.#head = { status, headers };
    Http2Call.#heads.add(this);
  }

  write(chunk: Buffer): boolean {
    this.#respond({ waitForTrailers: true });
    if (!this.#open || this.#stream.writableEnded || this.#stream.write(chunk)) return true;
    if (this.#stream.listenerCount('drain') === 0) this.#stream.on('drain', () => this.watcher?.onDrain());
    return false;
  }

  end(chunk: Buffer, trailers: RawHeaders): void {
    this.#trailers = trailers;
    this.#respond({ endStream: chunk.length === 0 && trailers.length === 0, waitForTrailers: trailers.length > 0 });
    if (this.#open && !this.#stream.writableEnded) this.#stream.end(chunk);
    // A client that is still sending would otherwise wait for window forever.
    if (this.#hasBody) this.#stream.unpipe().resume();
  }

  /** Not `close`, which ends the stream cleanly before it resets it. */
  abort(): void {
    this.#head = undefined;
    this.#stream.destroy(new Error('the reply broke off'));
  }

  switchProtocols(): never {
    throw new Error('an HTTP/2 stream cannot switch protocols');
  }

  get #open(): boolean {
    return !this.#stream.destroyed && !this.#stream.closed;
  }

  static readonly #heads = new Batch<Http2Call>((calls) => {
    for (const call of calls) call.#respond({ waitForTrailers: true });
  });

  #respond({ endStream = false, waitForTrailers }: { endStream?: boolean; waitForTrailers: boolean }): void {
    const head = this.#head;
    const stream = this.#stream;
    this.#head = undefined;
    if (!head || !this.#open) return;
    const sendTrailers = (): void =>
      this.#orAbort(() => sendHeaders({}, this.#trailers, (all) => stream.sendTrailers(all)));
    if (waitForTrailers) stream.once('wantTrailers', sendTrailers);
    const noDate = { endStream, waitForTrailers, sendDate: false };
    this.#orAbort(() => sendHeaders({ ':status': head.status }, head.headers, (all) => stream.respond(all, noDate)));
  }

  /** An HTTP/1.1 reply can hold what HTTP/2 cannot say, such as a status above 599. */
  #orAbort(send: () => void): void {
    try {
      send();
    } catch {
      this.abort();
    }
  }
}
