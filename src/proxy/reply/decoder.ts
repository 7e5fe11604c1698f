import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { codeOf, Refusal } from '../../errors.ts';
import { listItems, type RawHeaders, withHeader, withoutHeaders } from '../../inject/request.ts';
import type { Exchange } from '../exchange.ts';
import { BASE64_TYPE, MESSAGE_ACCEPT_ENCODING, MessageInflater } from './grpc.ts';

const KiB = 1024;
/** Below this, no ratio is suspicious. */
const FREE_BYTES = 16 * KiB * KiB;
const MAX_LAYERS = 2;

const zlib = { create: createUnzip, memory: 64 * KiB };
/** `memory` is the most that the format lets a sender make us hold. */
const CODINGS = new Map<string, { create(): Transform; memory: number }>([
  ['gzip', zlib],
  ['x-gzip', zlib],
  ['deflate', zlib],
  ['br', { create: createBrotliDecompress, memory: 16 * KiB * KiB }],
]);

/** What a scrubbed host is offered: gzip if the client takes it. It is the one coding that is cheap to hold open. */
function offerFor(acceptEncoding: string): string {
  return /(^|,)\s*(gzip|\*)\s*(,|$|;(?!\s*q=0(\.0*)?\s*(,|$)))/i.test(acceptEncoding) ? 'gzip' : 'identity';
}

/** A request's headers with nothing on offer that would hide the reply from the scrubber. */
export function withReadableOffers(headers: RawHeaders, noted: ReadonlyMap<string, string>): RawHeaders {
  let result = noted.has('upgrade') ? withoutHeaders(headers, ['sec-websocket-extensions']) : headers;
  const accepted = noted.get('accept-encoding');
  if (accepted !== undefined) result = withHeader(result, 'accept-encoding', offerFor(accepted));
  for (const name of MESSAGE_ACCEPT_ENCODING) {
    if (!noted.has(name)) continue;
    const inBase64 = BASE64_TYPE.test(noted.get('content-type') ?? '');
    result = withHeader(result, name, inBase64 ? 'identity' : offerFor(noted.get(name) as string));
  }
  return result;
}

export const codingsOf = (encoding: string | undefined): readonly string[] =>
  encoding === undefined ? [] : listItems(encoding).filter((coding) => coding !== 'identity');

export function undecodable(cause: string): Refusal {
  return new Refusal(
    502,
    'undecodable_reply',
    `The reply cannot be checked for secrets, so it is withheld: ${cause}.`,
    'The API has handled the request. Ask it for an uncompressed or gzip reply.',
    false,
  );
}

/** Undoes a reply's Content-Encoding as it streams, so that the scrubber sees what the client would. */
export class Decoder {
  readonly #stages: Transform[];
  readonly #first: Transform;
  readonly output: Transform;
  #compressedBytes = 0;

  private constructor(stages: Transform[], exchange: Exchange) {
    this.#stages = stages;
    this.#first = stages[0] as Transform;
    this.output = stages.reduce((from, to) => from.pipe(to));
    const { decompressionRatio } = exchange.limits;
    for (const stage of stages) {
      let decodedBytes = 0;
      stage.on('error', (error) => exchange.refuse(undecodable(`it does not decompress (${codeOf(error)})`)));
      stage.on('data', (chunk: Buffer) => {
        decodedBytes += chunk.length;
        if (decodedBytes <= FREE_BYTES + this.#compressedBytes * decompressionRatio) return;
        exchange.refuse(undecodable(`it expands more than ${decompressionRatio} times`));
      });
    }
  }

  /** `messageCodings` are those of the single messages inside the body. */
  static for(codings: readonly string[], messageCodings: readonly string[], exchange: Exchange): Decoder | Refusal {
    if (messageCodings.some((coding) => CODINGS.get(coding) !== zlib))
      return undecodable('its messages are not in gzip or deflate');
    const layers = codings.flatMap((coding) => CODINGS.get(coding) ?? []).reverse();
    // The coding's name is the API's own text, and has not been scrubbed, so the message does not repeat it.
    if (layers.length < codings.length) return undecodable('its Content-Encoding is not gzip, deflate or br');
    if (layers.length > MAX_LAYERS) return undecodable(`it is compressed more than ${MAX_LAYERS} times over`);
    const refusal = exchange.reserve(layers.reduce((sum, { memory }) => sum + memory, 0));
    if (refusal) return refusal;
    const stages = layers.map(({ create }) => create());
    return new Decoder(messageCodings.length > 0 ? [...stages, new MessageInflater(exchange)] : stages, exchange);
  }

  /** False asks the writer to wait until `drained` is called. */
  write(chunk: Buffer, drained: () => void): boolean {
    this.#compressedBytes += chunk.length;
    if (this.#first.write(chunk)) return true;
    this.#first.once('drain', drained);
    return false;
  }

  end(): void {
    this.#first.end();
  }

  destroy(): void {
    for (const stage of this.#stages) stage.destroy();
  }
}
