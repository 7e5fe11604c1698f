import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip, unzipSync, type ZlibOptions } from 'node:zlib';
import { codeOf, Refusal } from '../../errors.ts';
import { listItems } from '../../inject/request.ts';
import { Batch } from '../batch.ts';
import type { Exchange } from '../exchange.ts';
import { MessageInflater } from './grpc.ts';

const KiB = 1024;
/** Below this, no ratio is suspicious. */
const FREE_BYTES = 16 * KiB * KiB;
const MAX_LAYERS = 2;

/** A reply that comes whole within these is decoded on the spot. That costs less than handing it to a thread. */
const SHORT = { compressedBytes: 16 * KiB, decodedBytes: 64 * KiB };
/** What a thread decodes at a time. Streams of events stay open in their thousands, and get less. */
const STEP_BYTES = { events: 16 * KiB, other: 64 * KiB };

interface Coding {
  create(options: ZlibOptions): Transform;
  /** The most that the format lets a sender make us hold. */
  readonly memory: number;
}

const zlib: Coding = { create: createUnzip, memory: 48 * KiB };
const CODINGS = new Map<string, Coding>([
  ['gzip', zlib],
  ['x-gzip', zlib],
  ['deflate', zlib],
  ['br', { create: createBrotliDecompress, memory: 16 * KiB * KiB }],
]);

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

/** How a reply's body is compressed. */
export interface Encoding {
  readonly codings: readonly string[];
  /** Those of the single messages inside the body. */
  readonly messageCodings: readonly string[];
  readonly isEventStream: boolean;
}

export interface DecodedSink {
  /** False pauses the decoder until it is resumed. */
  onDecoded(chunk: Buffer): boolean;
  /** After `end`, once all has been decoded. */
  onAllDecoded(): void;
}

/** Undoes a reply's Content-Encoding as it streams, so that the scrubber sees what the client would. */
export class Decoder {
  readonly #exchange: Exchange;
  readonly #sink: DecodedSink;
  readonly #createStages: () => Transform[];
  /** Whether it has one layer, of gzip or deflate. */
  readonly #isSimple: boolean;
  /**
   * What has come while it may still be a short reply, which waits only for the rest of the same read. Undefined once
   * it is being streamed, has been decoded whole, or is destroyed.
   */
  #waiting: Buffer[] | undefined = [];
  #stages: Transform[] = [];
  #compressedBytes = 0;
  #ended = false;

  private constructor(exchange: Exchange, sink: DecodedSink, createStages: () => Transform[], isSimple: boolean) {
    this.#exchange = exchange;
    this.#sink = sink;
    this.#createStages = createStages;
    this.#isSimple = isSimple;
  }

  static for(encoding: Encoding, exchange: Exchange, sink: DecodedSink): Decoder | Refusal {
    const { codings, messageCodings, isEventStream } = encoding;
    if (messageCodings.some((coding) => CODINGS.get(coding) !== zlib))
      return undecodable('its messages are not in gzip or deflate');
    // The coding's name is the API's own text, and has not been scrubbed, so the message does not repeat it.
    if (!codings.every((coding) => CODINGS.has(coding)))
      return undecodable('its Content-Encoding is not gzip, deflate or br');
    if (codings.length > MAX_LAYERS) return undecodable(`it is compressed more than ${MAX_LAYERS} times over`);
    const layers = codings.map((coding) => CODINGS.get(coding) as Coding).reverse();
    const chunkSize = isEventStream ? STEP_BYTES.events : STEP_BYTES.other;
    const refusal = exchange.reserve(layers.reduce((sum, { memory }) => sum + memory + chunkSize, 0));
    if (refusal) return refusal;
    const createStages = (): Transform[] => [
      ...layers.map(({ create }) => create({ chunkSize })),
      ...(messageCodings.length > 0 ? [new MessageInflater(exchange)] : []),
    ];
    return new Decoder(exchange, sink, createStages, layers.length === 1 && layers[0] === zlib && !messageCodings[0]);
  }

  /** False asks the writer to wait until `drained` is called. */
  write(chunk: Buffer, drained: () => void): boolean {
    this.#compressedBytes += chunk.length;
    if (this.#waiting && this.#isSimple && this.#compressedBytes <= SHORT.compressedBytes) {
      if (this.#waiting.push(chunk) === 1) Decoder.#unfinished.add(this);
      return true;
    }
    const first = this.#stream();
    if (first.write(chunk)) return true;
    first.once('drain', drained);
    return false;
  }

  end(): void {
    this.#ended = true;
    // Servers label an empty body as compressed too, and clients accept that.
    if (this.#compressedBytes === 0) return this.#sink.onAllDecoded();
    const whole = this.#waiting && decodeShort(this.#waiting);
    if (whole) {
      this.#waiting = undefined;
      this.#sink.onDecoded(whole);
    }
    // The compressed stream can end before the reply does, and the reply can still break after that.
    if (whole || this.#stages.at(-1)?.closed) this.#sink.onAllDecoded();
    else this.#stream().end();
  }

  resume(): void {
    this.#stages.at(-1)?.resume();
  }

  destroy(): void {
    this.#waiting = undefined;
    for (const stage of this.#stages) stage.destroy();
  }

  static readonly #unfinished = new Batch<Decoder>((decoders) => {
    for (const decoder of decoders) if (decoder.#waiting) decoder.#exchange.guard(() => decoder.#stream());
  });

  /** The first stage. They are set up on the first call, and given what has waited. */
  #stream(): Transform {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    if (waiting) this.#connect(this.#createStages());
    const first = this.#stages[0] as Transform;
    for (const chunk of waiting ?? []) first.write(chunk);
    return first;
  }

  #connect(stages: Transform[]): void {
    const exchange = this.#exchange;
    const { decompressionRatio } = exchange.limits;
    this.#stages = stages;
    const output = stages.reduce((from, to) => from.pipe(to));
    for (const stage of stages) {
      let decodedBytes = 0;
      stage.on('error', (error) => exchange.refuse(undecodable(`it does not decompress (${codeOf(error)})`)));
      stage.on('data', (chunk: Buffer) => {
        decodedBytes += chunk.length;
        if (decodedBytes <= FREE_BYTES + this.#compressedBytes * decompressionRatio) return;
        exchange.refuse(undecodable(`it expands more than ${decompressionRatio} times`));
      });
    }
    output.on('data', (chunk: Buffer) => exchange.closed || this.#sink.onDecoded(chunk) || output.pause());
    output.on('close', () => this.#ended && exchange.guard(() => this.#sink.onAllDecoded()));
  }
}

/** Nothing if it is too long or damaged. It is then read as a stream, which tells the two apart. */
function decodeShort(chunks: readonly Buffer[]): Buffer | undefined {
  try {
    return unzipSync(Buffer.concat(chunks), { maxOutputLength: SHORT.decodedBytes });
  } catch {
    return undefined;
  }
}
