import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { codeOf, Refusal } from '../errors.ts';
import { listItems } from '../inject/request.ts';
import type { Exchange } from './exchange.ts';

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
export function offerFor(acceptEncoding: string): string {
  return /(^|,)\s*(gzip|\*)\s*(,|$|;(?!\s*q=0(\.0*)?\s*(,|$)))/i.test(acceptEncoding) ? 'gzip' : 'identity';
}

export const codingsOf = (contentEncoding: string): string[] =>
  listItems(contentEncoding).filter((coding) => coding !== 'identity');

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

  static for(codings: readonly string[], exchange: Exchange): Decoder | Refusal {
    const layers = codings.flatMap((coding) => CODINGS.get(coding) ?? []).reverse();
    // The coding's name is the API's own text, and has not been scrubbed, so the message does not repeat it.
    if (layers.length < codings.length) return undecodable('its Content-Encoding is not gzip, deflate or br');
    if (layers.length > MAX_LAYERS) return undecodable(`it is compressed more than ${MAX_LAYERS} times over`);
    const refusal = exchange.reserve(layers.reduce((sum, { memory }) => sum + memory, 0));
    return (
      refusal ??
      new Decoder(
        layers.map(({ create }) => create()),
        exchange,
      )
    );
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
