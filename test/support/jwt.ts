import { generateKeyPairSync, verify } from 'node:crypto';

export function newRsaKey(type) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { pem: privateKey.export({ type, format: 'pem' }), publicKey };
}

/** A JWT's header and claims, if that key signed it and it is valid now, for no longer than `seconds`. */
export function verifiedJwt(jwt, publicKey, seconds) {
  const [head, body, signature] = jwt.split('.');
  const [header, claims] = [head, body].map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
  const now = Date.now() / 1000;
  const isSigned = verify('RSA-SHA256', Buffer.from(`${head}.${body}`), publicKey, Buffer.from(signature, 'base64url'));
  const isCurrent = claims.iat <= now && claims.exp > now && claims.exp - claims.iat <= seconds;
  return header.alg === 'RS256' && isSigned && isCurrent ? { header, claims } : undefined;
}
