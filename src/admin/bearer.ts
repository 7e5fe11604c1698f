import type { IncomingMessage } from 'node:http';
import { digestOf } from '../vault/tokens.ts';
import type { Admin } from './rights.ts';
import type { AdminParts } from './route.ts';

/** The digest of the request's Bearer token, to compare with those of issued tokens. */
export const bearerDigest = (request: IncomingMessage): string =>
  digestOf(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');

/** Finds who holds the local token or the admin token with this digest. */
export function holderOf({ core: { vault }, localToken }: AdminParts, digest: string): Admin | undefined {
  if (digest === digestOf(localToken)) return { actor: 'local', digest, readOnly: false, inBrowser: false };
  const holder = [...vault.state.adminToken.values()].find((own) => vault.tokenOf('admin', own).digest === digest);
  return holder && { actor: `token ${holder.name}`, digest, readOnly: holder.readOnly ?? false, inBrowser: false };
}

export const adminTokens = (parts: AdminParts) => (request: IncomingMessage) => holderOf(parts, bearerDigest(request));
