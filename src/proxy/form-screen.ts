import { type Readable, Transform } from 'node:stream';
import type { Refusal } from '../errors.ts';
import type { CompiledRule } from '../policy/compiled-rule.ts';
import { OverrideFinder } from '../policy/form-override.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { methodInForm } from './condition-refusals.ts';
import type { Exchange } from './exchange.ts';
import type { CheckedRequest } from './read-call.ts';

type Body = Buffer | Readable | undefined;

/** To be given each chunk of the body in turn. */
export function formCheck({ noted }: CheckedRequest, rule: CompiledRule): (chunk: ByteString) => Refusal | undefined {
  const finder = new OverrideFinder(noted.get('content-type'));
  return (chunk) => (finder.finds(chunk) ? methodInForm(rule) : undefined);
}

/** Lets a form stream, whatever its size, but breaks the request off before a field that would change its method. */
export function screenForm(body: Body, request: CheckedRequest, rule: CompiledRule, exchange: Exchange): Body {
  const check = formCheck(request, rule);
  const passes = (chunk: Buffer): boolean => {
    const refusal = check(chunk.toString('latin1'));
    if (refusal) exchange.refuse(refusal);
    return !exchange.closed;
  };
  if (!body || Buffer.isBuffer(body)) return body && passes(body) ? body : undefined;
  // After a refusal it stalls and never ends. It is in object mode like the upload that it reads, so undici cannot measure it.
  const screen = new Transform({
    readableObjectMode: true,
    readableHighWaterMark: 1,
    transform: (chunk: Buffer, _encoding, done) => passes(chunk) && done(null, chunk),
  });
  return body.pipe(screen).on('error', () => {});
}
