import { hash, randomBytes } from 'node:crypto';

export type TokenKind = 'agent' | 'admin' | 'local';

const TOKEN_BYTES = 24;

export const formatToken = (kind: TokenKind, bytes: Buffer): string =>
  `standin_${kind}_${bytes.toString('hex', 0, TOKEN_BYTES)}`;

export const newTokenSeed = (): string => randomBytes(16).toString('base64');

/** Tokens are looked up by digest, so the time a lookup takes says nothing about any token. */
export const digestOf = (token: string): string => hash('sha256', token, 'base64');
