import { Readable, Transform, type TransformCallback } from 'node:stream';
import { Refusal } from '../errors.ts';
import { ChunkSigner } from '../inject/aws/chunks.ts';
import { cannotSign, SIGNED_CHUNKS } from '../inject/aws/claim.ts';
import type { Signing } from '../inject/aws/plan.ts';
import { signRequest } from '../inject/aws/sign.ts';
import { type Message, withHeader } from '../inject/request.ts';
import { tooLarge } from './buffer-body.ts';
import type { Exchange } from './exchange.ts';
import type { Outbound } from './upstream/link.ts';

/** The last step before a request leaves, since the signature covers what Standin has changed in it. */
export function signOutbound(
  outbound: Outbound,
  message: Message,
  signing: Signing,
  exchange: Exchange,
): Outbound | Refusal {
  const now = Date.now();
  if (signing.expiresAt !== undefined && signing.expiresAt < now) return EXPIRED;
  const length = message.body?.text.length;
  const unsigned = length ? withHeader(outbound.headers, 'Content-Length', String(length)) : outbound.headers;
  const { query, headers, signature, pen } = signRequest(
    outbound.method,
    { ...message, headers: unsigned },
    signing,
    now,
  );
  const signed = { ...outbound, headers, target: query === undefined ? message.path : `${message.path}?${query}` };
  if (!outbound.body || !signing.payload?.startsWith(SIGNED_CHUNKS)) return signed;

  const limit = exchange.limits.bufferedBodyBytes;
  const signer = new ChunkSigner(pen, signature, signing.payload !== SIGNED_CHUNKS, {
    reserve: (bytes) => (bytes > limit ? tooLarge(limit) : exchange.reserve(bytes)),
    release: (bytes) => exchange.release(bytes),
  });
  const source = Buffer.isBuffer(outbound.body) ? Readable.from([outbound.body]) : outbound.body;
  return { ...signed, body: source.pipe(streamOf(signer, exchange)) };
}

function streamOf(signer: ChunkSigner, exchange: Exchange): Transform {
  /** After a refusal the stream stalls and never ends, until the refusal has torn the request down. */
  const step = (sign: () => Buffer[] | Refusal, done: TransformCallback): void =>
    exchange.guard(() => {
      if (exchange.closed) return;
      const output = sign();
      if (output instanceof Refusal) return exchange.refuse(output);
      if (output.length > 0) stream.push(Buffer.concat(output));
      done();
    });
  // In object mode for the same reason as the upload that it reads: undici must not measure it.
  const stream: Transform = new Transform({
    readableObjectMode: true,
    readableHighWaterMark: 1,
    transform: (input: Buffer, _encoding, done) => step(() => signer.write(input), done),
    flush: (done) => step(() => signer.end(), done),
  });
  return stream.on('error', () => {});
}

const EXPIRED = cannotSign('the presigned URL has expired', 'Presign it again.');
