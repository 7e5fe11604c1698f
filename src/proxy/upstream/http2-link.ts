import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from 'node:http2';
import type { Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { codeOf, messageOf, Refusal } from '../../errors.ts';
import { headerValues, type RawHeaders, withoutHeaders } from '../../inject/request.ts';
import { CONNECTION_WINDOW, dropListeners, sendHeaders, sessionOptions, withoutPseudoHeaders } from '../http2.ts';
import { watchSession } from '../http2-watchdog.ts';
import type { Limits } from '../limits.ts';
import { KEEP_ALIVE_MS, type Outbound, type Receiver, upstreamBroke } from './link.ts';

/** What RFC 9113 advises servers to allow, assumed until this one has said. */
const USUAL_MAX_STREAMS = 100;

/** One HTTP/2 connection, carrying one agent's requests. `node:http2` and not undici, which takes a reset for an end. */
export class Http2Link {
  readonly socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #scheme: string;
  readonly #idleTimer: NodeJS.Timeout;
  #maxStreams = USUAL_MAX_STREAMS;
  #streams = 0;

  constructor(socket: Socket, secure: boolean, limits: Limits) {
    this.socket = socket;
    this.#scheme = secure ? 'https' : 'http';
    const session = connect(`${this.#scheme}://upstream`, {
      ...sessionOptions(limits),
      createConnection: () => socket,
    });
    this.#session = session;
    this.#idleTimer = setTimeout(() => this.#streams === 0 && session.destroy(), KEEP_ALIVE_MS).unref();
    watchSession(session, socket, limits);
    session
      .on('connect', () => session.destroyed || session.setLocalWindowSize(CONNECTION_WINDOW))
      .on('remoteSettings', ({ maxConcurrentStreams = USUAL_MAX_STREAMS }) => (this.#maxStreams = maxConcurrentStreams))
      .on('error', () => {}) // Each stream gets the error too.
      .on('close', () => {
        clearTimeout(this.#idleTimer);
        socket.destroy();
      });
  }

  get hasRoom(): boolean {
    return this.#streams < this.#maxStreams && !this.#session.closed && !this.#session.destroyed;
  }

  get idle(): boolean {
    return this.#streams === 0;
  }

  send({ method, target, headers, body }: Outbound, receiver: Receiver): void {
    const pseudo = {
      ':method': method,
      ':scheme': this.#scheme,
      ':authority': headerValues(headers, 'host')[0],
      ':path': target,
    };
    let stream: ClientHttp2Stream;
    try {
      stream = sendHeaders(pseudo, withoutHeaders(headers, ['host']), (all) =>
        this.#session.request(all, { endStream: body === undefined }),
      );
    } catch (error) {
      return receiver.onFail(notTaken(codeOf(error) ?? 'it could not be written'));
    }
    this.#streams++;
    stream.once('close', () => --this.#streams === 0 && this.#idleTimer.refresh());
    // Not `close`, which would end a half-sent body cleanly before it resets the stream.
    const abort = (): void => void addAbortSignal(AbortSignal.abort(), stream);
    receive(stream, method, receiver, abort);
    receiver.onFlow({ resume: () => stream.resume(), abort }, true);
    if (Buffer.isBuffer(body)) stream.end(body);
    else body?.pipe(stream);
  }
}

function receive(stream: ClientHttp2Stream, method: string, receiver: Receiver, abort: () => void): void {
  let trailers: RawHeaders = [];
  let whole = false;
  let done = false;
  let failure: unknown;
  const finish = (): void => {
    if (done || !whole) return;
    done = true;
    receiver.onEnd(trailers);
    // The API has answered in full without waiting for the rest of the request.
    if (!stream.writableEnded) abort();
  };
  /** As undici does for HTTP/1.1: a reply that cannot be passed on fails its call, not the process. */
  const guarded = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      receiver.onFail(upstreamBroke(method, codeOf(error) ?? messageOf(error)));
    }
  };
  // Node ends the readable side for END_STREAM and for a reset alike. Only a reset has closed the stream by then.
  const push = stream.push;
  const watchedPush = (chunk: Buffer | null): boolean => {
    if (chunk === null && !stream.closed) {
      whole = true;
      // What is unread, one window at most, would be lost if the API hung up before a slow agent had taken it.
      if (stream.isPaused()) stream.resume();
    }
    return push.call(stream, chunk);
  };
  // Named first: V8 would put a literal, and so the whole request, where only a full collection frees it.
  stream.push = watchedPush;
  stream
    .on('headers', (headers, _flags, fields?: string[]) => {
      if (headers[':status'] !== 100)
        guarded(() => receiver.onInterim(Number(headers[':status']), withoutPseudoHeaders(fields as string[])));
    })
    .on('response', (headers, flags, fields?: string[]) => {
      guarded(() => receiver.onHead(Number(headers[':status']), '', withoutPseudoHeaders(fields as string[])));
      stream.on('data', (chunk: Buffer) => guarded(() => receiver.onData(chunk) || whole || stream.pause()));
      if (flags & constants.NGHTTP2_FLAG_END_STREAM) guarded(finish);
    })
    .on('trailers', (_headers, _flags, fields?: string[]) => (trailers = fields as string[]))
    .on('end', () => (whole ? guarded(finish) : stream.destroy()))
    .on('error', (error) => (failure = error))
    .on('close', () => {
      stream.push = push;
      dropListeners(stream);
      if (done) return;
      const cause = failure ? messageOf(failure) : `HTTP/2 stream reset with code ${stream.rstCode}`;
      receiver.onFail(
        stream.rstCode === constants.NGHTTP2_REFUSED_STREAM ? notTaken(cause) : upstreamBroke(method, cause),
      );
    });
}

const notTaken = (cause: string): Refusal =>
  new Refusal(
    502,
    'upstream_unreachable',
    `The API did not take the request (${cause}).`,
    'It had no effect. Try again.',
  );
