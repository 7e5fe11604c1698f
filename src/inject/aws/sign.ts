import { createHash, createHmac } from 'node:crypto';
import type { ByteString } from '../../redact/plaintext.ts';
import { headerValues, type Message, type RawHeaders, withHeader, withoutHeaders } from '../request.ts';
import { canonicalHeaders, canonicalPath, canonicalQuery, type Parameter, parametersOf } from './canonical.ts';
import { ALGORITHM } from './claim.ts';
import type { Signing } from './plan.ts';

/** Signs the lines that follow the algorithm, the time and the scope. */
export type Pen = (algorithm: string, ...lines: string[]) => string;

export interface Signed {
  readonly query: ByteString | undefined;
  readonly headers: RawHeaders;
  /** The first link of a chain of chunk signatures, and what signs the rest. */
  readonly signature: string;
  readonly pen: Pen;
}

/** The real URL is used at once, so it need not outlive a revoked grant by the week that the agent asked for. */
const PRESIGNED_SECONDS = 300;
const PRESIGNING = /^x-amz-(algorithm|credential|date|expires|security-token|signature|signedheaders)$/i;

export const sha256 = (bytes: ByteString): string => createHash('sha256').update(bytes, 'latin1').digest('hex');

/** Signs a request as it will be sent. The time is Standin's, or an agent could have signatures made for later. */
export function signRequest(method: string, message: Message, signing: Signing, now: number): Signed {
  const { key, region, service } = signing;
  const time = new Date(now).toISOString().replace(/[:-]|\.\d+/g, '');
  const scope = [time.slice(0, 8), region, service, 'aws4_request'];
  const dayKey = scope.reduce(
    (secret: Buffer, step) => createHmac('sha256', secret).update(step).digest(),
    Buffer.from(`AWS4${key.secret.reveal()}`),
  );
  const pen: Pen = (algorithm, ...lines) =>
    createHmac('sha256', dayKey)
      .update([algorithm, time, scope.join('/'), ...lines].join('\n'))
      .digest('hex');
  const credential = [key.id.reveal(), ...scope].join('/');
  const added: Parameter[] = [['X-Amz-Date', time]];
  if (key.sessionToken) added.push(['X-Amz-Security-Token', key.sessionToken.reveal()]);

  const headers = withoutHeaders(message.headers, ['x-amz-date', 'x-amz-security-token']);
  const signatureOf = (query: string, names: readonly string[]): string => {
    const payload = signing.payload ?? sha256(message.body?.text ?? '');
    const path = canonicalPath(message.path, service);
    const lines = [method, path, query, canonicalHeaders(headers, names), names.join(';'), payload];
    return pen(ALGORITHM, sha256(lines.join('\n')));
  };
  const parameters = parametersOf(message.query);

  if (signing.expiresAt !== undefined) {
    const names = namesToSign(signing.signedHeaders, headers);
    const query = canonicalQuery([
      ...parameters.filter(([name]) => !PRESIGNING.test(name)),
      ...added,
      ['X-Amz-Algorithm', ALGORITHM],
      ['X-Amz-Credential', credential],
      ['X-Amz-Expires', String(PRESIGNED_SECONDS)],
      ['X-Amz-SignedHeaders', names.join(';')],
    ]);
    const signature = signatureOf(query, names);
    return { query: `${query}&X-Amz-Signature=${signature}`, headers, signature, pen };
  }

  headers.push(...added.flat());
  const names = namesToSign([...signing.signedHeaders, ...added.map(([name]) => name.toLowerCase())], headers);
  const signature = signatureOf(canonicalQuery(parameters), names);
  const authorization = `${ALGORITHM} Credential=${credential}, SignedHeaders=${names.join(';')}, Signature=${signature}`;
  return { query: message.query, headers: withHeader(headers, 'Authorization', authorization), signature, pen };
}

/** Only what will arrive. Hop-by-hop headers such as Expect are gone, and undici may leave out a length of 0. */
function namesToSign(wanted: readonly string[], headers: RawHeaders): string[] {
  const arrives = (name: string): boolean =>
    headerValues(headers, name).some((value) => name !== 'content-length' || Number(value) > 0);
  return [...new Set(wanted)].filter((name) => name !== 'authorization' && arrives(name)).sort();
}
