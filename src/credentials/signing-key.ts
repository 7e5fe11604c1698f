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

/** The key's own lines. Its BEGIN line, or a note or certificate beside it, would be scrubbed from innocent pages. */
export function secretPartOf(pem: string): Plaintext {
  const [, body = pem] = /PRIVATE KEY-----([^-]+)-----END/.exec(pem) ?? [];
  return new Plaintext(body.trim().replace(/\s+/g, '\n'));
}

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
