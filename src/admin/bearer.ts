import type { IncomingMessage } from 'node:http';
import { digestOf } from '../vault/tokens.ts';
import type { AdminParts, Identify } from './route.ts';

/** The digest of the request's Bearer token, to compare with those of issued tokens. */
export const bearerDigest = (request: IncomingMessage): string =>
  digestOf(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');

export function adminTokens({ core: { vault }, localToken }: AdminParts): Identify {
  const local = digestOf(localToken);
  return (request) => {
    const digest = bearerDigest(request);
    if (digest === local) return 'local';
    const holder = [...vault.state.adminToken.values()].find((own) => vault.tokenOf('admin', own).digest === digest);
    return holder && `token ${holder.name}`;
  };
}
