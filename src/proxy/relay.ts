import { Refusal } from '../errors.ts';
import { type RawHeaders, withoutHeaders } from '../inject/request.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { codingsOf, Decoder, undecodable } from './decoder.ts';
import type { Exchange, Flow } from './exchange.ts';
import { splitHeaders } from './hop-by-hop.ts';
import type { Receiver } from './upstream/link.ts';

const EMPTY: Buffer = Buffer.alloc(0);

/** They describe the compressed bytes, which the client does not get. */
const OF_ENCODED_BODY = [
  'content-encoding',
  'content-length',
  'content-md5',
  'digest',
  'content-digest',
  'repr-digest',
];

/** Carries the API's reply to the agent. On a host with a bound secret, every byte goes through the scrubber. */
export class Relay implements Receiver, Flow {
  readonly #exchange: Exchange;
  readonly #dropCookies: boolean;
  #upstream: Flow | undefined;
  #decoder: Decoder | undefined;
  #trailers: RawHeaders = [];
  /** Bytes still to come, where the reply gave its length. */
  #remaining = Number.POSITIVE_INFINITY;
  /** The last chunk of such a reply waits for the end, which follows at once, so that both go out in one write. */
  #last = EMPTY;

  constructor(exchange: Exchange, dropCookies: boolean) {
    this.#exchange = exchange;
    this.#dropCookies = dropCookies;
  }

  onFlow(upstream: Flow, sent: boolean): void {
    this.#upstream = upstream;
    this.#exchange.sent = sent;
    if (this.#exchange.closed) upstream.abort();
  }

  onInterim(status: number, headers: RawHeaders): void {
    this.#exchange.call.inform(status, this.#asides(headers));
  }

  onHead(status: number, statusText: ByteString, rawHeaders: RawHeaders): void {
    const exchange = this.#exchange;
    const { call, scrubber } = exchange;
    let { endToEnd: headers, noted } = splitHeaders(rawHeaders);
    if ((noted.get('transfer-encoding')?.toLowerCase() ?? 'chunked') !== 'chunked') {
      return exchange.refuse(undecodable('it has a Transfer-Encoding other than chunked'));
    }
    const length = Number(noted.get('content-length') ?? Number.POSITIVE_INFINITY);
    const hasBody = call.method !== 'HEAD' && status !== 204 && status !== 304 && length !== 0;
    const codings =
      scrubber && hasBody && noted.has('content-encoding') ? codingsOf(noted.get('content-encoding') as string) : [];
    if (codings.length > 0) {
      const decoder =
        status === 206 ? undecodable('it is a range of a compressed body') : Decoder.for(codings, exchange);
      if (decoder instanceof Refusal) return exchange.refuse(decoder);
      this.#decodeWith(decoder);
      headers = withoutHeaders(headers, OF_ENCODED_BODY);
    } else this.#remaining = length;
    // A session cookie given in exchange for the key is the key by another name.
    if (this.#dropCookies && noted.has('set-cookie')) headers = withoutHeaders(headers, ['set-cookie']);

    call.head(status, scrubber?.field(statusText) ?? statusText, this.#fields(headers));
    exchange.status = status;
  }

  onData(chunk: Buffer): boolean {
    if (this.#exchange.closed) return false;
    if (this.#decoder) return this.#decoder.write(chunk, () => this.#exchange.closed || this.#upstream?.resume());
    this.#remaining -= chunk.length;
    if (this.#remaining !== 0) return this.#pass(chunk);
    this.#last = this.#exchange.scrubber?.push(chunk, true) ?? chunk;
    return true;
  }

  onEnd(trailers: RawHeaders): void {
    this.#trailers = trailers;
    this.#upstream = undefined;
    if (this.#decoder) this.#decoder.end();
    else this.#finish();
  }

  onFail(refusal: Refusal): void {
    this.#exchange.refuse(refusal);
  }

  resume(): void {
    if (this.#decoder) this.#decoder.output.resume();
    else this.#upstream?.resume();
  }

  abort(): void {
    this.#decoder?.destroy();
    this.#upstream?.abort();
  }

  #decodeWith(decoder: Decoder): void {
    this.#decoder = decoder;
    decoder.output.on('data', (chunk: Buffer) => {
      if (!this.#exchange.closed && !this.#pass(chunk)) decoder.output.pause();
    });
    // The compressed stream can end before the reply does, and the reply can still break after that.
    decoder.output.on('close', () => this.#exchange.guard(() => this.#finish()));
  }

  #pass(chunk: Buffer): boolean {
    const ready = this.#exchange.scrubber?.push(chunk) ?? chunk;
    return ready.length === 0 || this.#exchange.call.write(ready);
  }

  #finish(): void {
    const exchange = this.#exchange;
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
    if (!scrubber || scrubber.matcher.find(fields.join('\n')).length === 0) return fields;
    return fields.map((field) => scrubber.field(field));
  }
}
