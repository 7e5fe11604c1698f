import type { Socket } from 'node:net';
import { type Problem, Refusal } from '../../errors.ts';
import { headerValues, type RawHeaders, withoutHeaders } from '../../inject/request.ts';
import type { ByteString } from '../../redact/plaintext.ts';
import type { Exchange, Flow } from '../exchange.ts';
import { splitHeaders } from '../hop-by-hop.ts';
import type { Receiver } from '../upstream/link.ts';
import { bridge } from './bridge.ts';
import { codingsOf, type DecodedSink, Decoder, undecodable } from './decoder.ts';
import { BASE64_TYPE, FRAMED_TYPE, MESSAGE_ENCODING, MessageFrames } from './grpc.ts';
import { type Hiding, ToolFilter } from './tool-filter.ts';
import { closeFrame, MessageFilter, type Rewrite, UNASKED_EXTENSION } from './websocket.ts';

const EMPTY: Buffer = Buffer.alloc(0);

/** They describe the bytes as the API sent them, which the client does not get. */
const OF_ENCODED_BODY = [
  'content-encoding',
  'content-length',
  'content-md5',
  'digest',
  'content-digest',
  'repr-digest',
];

/** Carries the API's reply to the agent. On a host with a bound secret, every byte goes through the scrubber. */
export class Relay implements Receiver, Flow, DecodedSink {
  readonly #exchange: Exchange;
  readonly #dropCookies: boolean;
  readonly #swapMessage: Rewrite | undefined;
  readonly #hiding: Hiding | undefined;
  #tools: ToolFilter | undefined;
  #frames: MessageFrames | undefined;
  #upstream: Flow | undefined;
  #decoder: Decoder | undefined;
  #trailers: RawHeaders = [];
  /** Bytes still to come, where the reply gave its length. */
  #remaining = Number.POSITIVE_INFINITY;
  /** The last chunk of such a reply waits for the end, which follows at once, so that both go out in one write. */
  #last = EMPTY;

  constructor(exchange: Exchange, dropCookies: boolean, swapMessage?: Rewrite, hiding?: Hiding) {
    this.#hiding = hiding;
    this.#swapMessage = swapMessage;
    this.#exchange = exchange;
    this.#dropCookies = dropCookies;
  }

  get closed(): boolean {
    return this.#exchange.closed;
  }

  onFlow(upstream: Flow, sent: boolean): void {
    this.#upstream = upstream;
    this.#exchange.sent = sent;
    if (this.#exchange.closed) upstream.abort();
  }

  onInterim(status: number, headers: RawHeaders): void {
    if (!this.closed) this.#exchange.call.inform(status, this.#asides(headers));
  }

  onHead(status: number, statusText: ByteString, rawHeaders: RawHeaders): void {
    const exchange = this.#exchange;
    const { call, scrubber } = exchange;
    const { endToEnd, noted } = splitHeaders(rawHeaders);
    if (this.closed) return;
    if ((noted.get('transfer-encoding')?.toLowerCase() ?? 'chunked') !== 'chunked') {
      return exchange.refuse(undecodable('it has a Transfer-Encoding other than chunked'));
    }
    this.#remaining = Number(noted.get('content-length') ?? Number.POSITIVE_INFINITY);
    const hasBody = call.method !== 'HEAD' && status !== 204 && status !== 304 && this.#remaining !== 0;
    if (this.#hiding && hasBody) this.#tools = ToolFilter.for(exchange, this.#hiding, noted.get('content-type'));
    const refusal = (scrubber || this.#tools) && hasBody ? this.#prepareToRead(status, noted) : undefined;
    if (refusal) return exchange.refuse(refusal);

    let headers = this.#decoder || this.#tools ? withoutHeaders(endToEnd, OF_ENCODED_BODY) : endToEnd;
    // A session cookie given in exchange for the key is the key by another name.
    if (this.#dropCookies && noted.has('set-cookie')) headers = withoutHeaders(headers, ['set-cookie']);
    call.head(status, scrubber?.field(statusText) ?? statusText, this.#fields(headers));
    exchange.status = status;
  }

  onSwitch(status: number, rawHeaders: RawHeaders, api: Socket, head: Buffer): void {
    this.#exchange.guard(() => this.#join(status, rawHeaders, api, head));
    if (this.closed) api.destroy();
  }

  #join(status: number, rawHeaders: RawHeaders, api: Socket, head: Buffer): void {
    const exchange = this.#exchange;
    const { call, scrubber } = exchange;
    const isWebSocket = call.upgrade === 'websocket';
    const asOffered =
      headerValues(rawHeaders, 'upgrade').join().toLowerCase() === 'websocket' &&
      !(scrubber && headerValues(rawHeaders, 'sec-websocket-extensions').some(Boolean));
    if (isWebSocket && !asOffered) exchange.refuse(UNASKED_EXTENSION);
    if (this.closed) return;

    const headers = isWebSocket ? [...this.#asides(rawHeaders), 'Connection', 'Upgrade', 'Upgrade', 'websocket'] : [];
    const toAgent = scrubber && new MessageFilter(exchange, false, (payload) => scrubber.message(payload));
    const toApi = this.#swapMessage && new MessageFilter(exchange, true, this.#swapMessage);
    const agent = call.switchProtocols(status, headers);
    exchange.status = status;
    const joined = bridge(exchange, agent, api, head, { toAgent, toApi });
    this.#upstream = {
      resume: joined.resume,
      abort(problem) {
        joined.abort(problem);
        // Only a filter leaves the agent's stream at the end of a frame.
        if (problem && toAgent && agent.writable) agent.write(closeFrame(problem));
      },
    };
  }

  onData(chunk: Buffer): boolean {
    if (this.#exchange.closed) return false;
    if (this.#decoder) return this.#decoder.write(chunk, () => this.#exchange.closed || this.#upstream?.resume());
    this.#remaining -= chunk.length;
    if (this.#remaining !== 0 || this.#frames || this.#tools) return this.#pass(chunk);
    this.#last = this.#exchange.scrubber?.push(chunk, chunk.length) ?? chunk;
    return true;
  }

  onEnd(trailers: RawHeaders): void {
    this.#trailers = trailers;
    this.#upstream = undefined;
    if (this.closed) return;
    if (this.#decoder) this.#decoder.end();
    else this.#finish();
  }

  onDecoded(chunk: Buffer): boolean {
    return this.#pass(chunk);
  }

  onAllDecoded(): void {
    this.#finish();
  }

  onFail(refusal: Refusal): void {
    this.#exchange.refuse(refusal);
  }

  resume(): void {
    if (this.#decoder) this.#decoder.resume();
    else this.#upstream?.resume();
  }

  abort(problem?: Problem): void {
    this.#decoder?.destroy();
    this.#upstream?.abort(problem);
  }

  /** Sets up whatever it takes for the scrubber to see the body as the client will. */
  #prepareToRead(status: number, noted: ReadonlyMap<string, string>): Refusal | undefined {
    const type = noted.get('content-type') ?? '';
    const inBase64 = BASE64_TYPE.test(type);
    if (FRAMED_TYPE.test(type)) this.#frames = new MessageFrames();
    const codings = codingsOf(noted.get('content-encoding'));
    const messageCodings =
      this.#frames || inBase64 ? MESSAGE_ENCODING.flatMap((name) => codingsOf(noted.get(name))) : [];
    if (inBase64 && messageCodings.length > 0) return undecodable('its messages are compressed inside base64');
    if (codings.length === 0 && messageCodings.length === 0) return undefined;
    if (status === 206) return undecodable('it is a range of a compressed body');
    const decoder = Decoder.for(
      { codings, messageCodings, isEventStream: /event-stream/i.test(type) },
      this.#exchange,
      this,
    );
    if (decoder instanceof Refusal) return decoder;
    this.#decoder = decoder;
    return undefined;
  }

  #pass(chunk: Buffer): boolean {
    return this.#scrub(this.#tools ? this.#tools.push(chunk) : chunk);
  }

  #scrub(chunk: Buffer): boolean {
    const finished = this.#frames ? this.#frames.finishedIn(chunk) : 0;
    if (finished === undefined) {
      this.#exchange.refuse(undecodable('a message is compressed, and no encoding was announced'));
      return false;
    }
    const ready = this.#exchange.scrubber?.push(chunk, finished) ?? chunk;
    return ready.length === 0 || this.#exchange.call.write(ready);
  }

  #finish(): void {
    const exchange = this.#exchange;
    if (this.#tools && !exchange.closed) this.#scrub(this.#tools.flush());
    if (exchange.closed) return;
    const trailers = this.#trailers.length > 0 ? this.#asides(this.#trailers) : this.#trailers;
    exchange.call.end(this.#last.length > 0 ? this.#last : (exchange.scrubber?.flush() ?? EMPTY), trailers);
    exchange.complete();
  }

  /** Trailers, and the headers of an interim reply. */
  #asides(fields: RawHeaders): RawHeaders {
    return this.#fields(withoutHeaders(splitHeaders(fields).endToEnd, this.#dropCookies ? ['set-cookie'] : []));
  }

  #fields(fields: RawHeaders): RawHeaders {
    const { scrubber } = this.#exchange;
    if (!scrubber?.matcher.isInAny(fields)) return fields;
    return fields.map((field) => scrubber.field(field));
  }
}
