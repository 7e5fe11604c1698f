import { createPrivateKey, type KeyObject, sign } from 'node:crypto';
import { invalid } from '../errors.ts';
import { Plaintext } from '../redact/plaintext.ts';

/** `fix` says where to get a key that will do. */
export function readSigningKey(pem: string, fix: string): KeyObject {
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === 'rsa') return key;
  } catch {
    // Reported below: OpenSSL's words for it help nobody.
  }
  throw invalid('invalid_value', 'The private key is not an unencrypted RSA key in PEM form.', fix);
}

/** Without the BEGIN and END lines, which would be scrubbed from every page that mentions a key. */
export const secretPartOf = (pem: string): Plaintext => new Plaintext(pem.replace(/-----[^-]+-----/g, '').trim());

/** An RS256 JWT, valid for `seconds` from a minute ago: issuers refuse one from their future, and clocks drift. */
export function signJwt(key: KeyObject, claims: object, seconds: number, keyId?: string): string {
  const iat = Math.floor(Date.now() / 1000) - 60;
  const signed = [
    { alg: 'RS256', typ: 'JWT', kid: keyId },
    { ...claims, iat, exp: iat + seconds },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}`;
}
