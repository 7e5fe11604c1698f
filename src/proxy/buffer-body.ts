import type { Readable } from 'node:stream';
import { Refusal } from '../errors.ts';
import type { BufferedBody } from '../inject/request.ts';
import type { ByteString } from '../redact/plaintext.ts';
import type { Exchange } from './exchange.ts';
import type { CheckedRequest } from './read-call.ts';
import { malformed } from './refusals.ts';

/** The format of a body that can hold a slot. Other bodies, such as file uploads, are streamed unread. */
export function bodyFormat({ noted }: CheckedRequest): BufferedBody['format'] | undefined {
  const type = noted.get('content-type') ?? '';
  if (/application\/x-www-form-urlencoded/i.test(type)) return 'form';
  return /^[\w.-]+\/([\w.-]+\+)?json\b/i.test(type) ? 'json' : undefined;
}

/** Why a body cannot be searched for slots or signed. One that is read `forFields` must be legible. */
export function unfitForSlots({ noted }: CheckedRequest, forFields: boolean): Refusal | undefined {
  if (forFields && noted.has('content-encoding')) return COMPRESSED;
  // A server that reads another of the types would find the key in a field that is no slot.
  return noted.get('content-type')?.includes(',') ? malformed('there is more than one Content-Type') : undefined;
}

export const withBody = (request: CheckedRequest, text: ByteString): CheckedRequest => ({
  ...request,
  body: { format: bodyFormat(request) ?? 'form', text },
});

/**
 * Reads the whole body within the limits, once, or refuses the call. That alone does not open it to slots: a file
 * upload that is read for approval must not have a key written into it.
 */
export function readBody(exchange: Exchange, request: CheckedRequest, done: (body: ByteString) => void): void {
  if (exchange.body !== undefined) return done(exchange.body);
  const limit = exchange.limits.bufferedBodyBytes;
  if (Number(request.noted.get('content-length')) > limit) return exchange.refuse(tooLarge(limit));

  const chunks: string[] = [];
  let size = 0;
  const collect = (chunk: Buffer): void => {
    if (exchange.closed) return;
    size += chunk.length;
    const refusal = size > limit ? tooLarge(limit) : exchange.reserve(chunk.length);
    if (refusal) exchange.refuse(refusal);
    else chunks.push(chunk.toString('latin1'));
  };
  const finish = (): void => {
    if (exchange.closed) return;
    const body = chunks.splice(0).join('');
    exchange.body = body;
    exchange.guard(() => done(body));
  };
  const body = exchange.call.upgrade ? undefined : exchange.call.body();
  if (body && !Buffer.isBuffer(body)) body.on('data', collect).on('end', finish);
  else {
    if (body) collect(body);
    finish();
  }
}

/** The body as the agent sent it, whether or not it has been read. */
export function untouchedBody({ body, call }: Exchange): Buffer | Readable | undefined {
  if (body === undefined) return call.body();
  return body === '' ? undefined : Buffer.from(body, 'latin1');
}

export function tooLarge(limit: number): Refusal {
  return new Refusal(
    413,
    'body_too_large',
    `This body, chunk or message has to be read whole, to judge it, sign it or find the key's field in it, and it is over ${limit} bytes.`,
    'Send less, or ask the operator to raise the limit: standin serve --limit bufferedBodyBytes=N',
  );
}

const COMPRESSED = new Refusal(
  415,
  'malformed_body',
  'This host takes its key in a body field, which cannot be found in a compressed body.',
  'Send the body without Content-Encoding.',
);
