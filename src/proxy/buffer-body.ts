import { Refusal } from '../errors.ts';
import type { BufferedBody } from '../inject/request.ts';
import type { Exchange } from './exchange.ts';
import type { CheckedRequest } from './read-call.ts';
import { malformed } from './refusals.ts';

/** The format of a body that can hold a slot. Other bodies, such as file uploads, are streamed unread. */
export function bodyFormat({ noted }: CheckedRequest): BufferedBody['format'] | undefined {
  const type = noted.get('content-type') ?? '';
  if (/application\/x-www-form-urlencoded/i.test(type)) return 'form';
  return /^[\w.-]+\/([\w.-]+\+)?json\b/i.test(type) ? 'json' : undefined;
}

/** Reads the whole body within the limits, or refuses the call. One that is read `forFields` must be legible. */
export function bufferBody(
  exchange: Exchange,
  request: CheckedRequest,
  forFields: boolean,
  done: (body: BufferedBody) => void,
): void {
  const limit = exchange.limits.bufferedBodyBytes;
  if (Number(request.noted.get('content-length')) > limit) return exchange.refuse(tooLarge(limit));
  if (forFields && request.noted.has('content-encoding')) return exchange.refuse(COMPRESSED);
  // A server that reads another of the types would find the key in a field that is no slot.
  if (request.noted.get('content-type')?.includes(','))
    return exchange.refuse(malformed('there is more than one Content-Type'));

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
    const format = bodyFormat(request) ?? 'form';
    if (!exchange.closed) exchange.guard(() => done({ format, text: chunks.join('') }));
  };
  const body = exchange.call.upgrade ? undefined : exchange.call.body();
  if (body && !Buffer.isBuffer(body)) body.on('data', collect).on('end', finish);
  else {
    if (body) collect(body);
    finish();
  }
}

export function tooLarge(limit: number): Refusal {
  return new Refusal(
    413,
    'body_too_large',
    `This body, chunk or message has to be read whole, to find the key's field in it or to sign it, and it is over ${limit} bytes.`,
    'Send less, or ask the operator to raise the limit: standin serve --limit bufferedBodyBytes=N',
  );
}

const COMPRESSED = new Refusal(
  415,
  'malformed_body',
  'This host takes its key in a body field, which cannot be found in a compressed body.',
  'Send the body without Content-Encoding.',
);
