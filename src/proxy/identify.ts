import type { Refusal } from '../errors.ts';
import { headerValues, type RawHeaders } from '../inject/request.ts';
import type { Agent } from '../vault/model.ts';
import { digestOf } from '../vault/tokens.ts';
import { agentDisabled, TOKEN_REQUIRED, TOKEN_REVOKED } from './refusals.ts';
import type { Snapshot } from './snapshot.ts';

/** The token is the password in the proxy URL, or the user name if there is no password. The other half means nothing. */
export function tokenDigestIn(headers: RawHeaders): string {
  const [, scheme = '', credentials = ''] =
    /^(\w+) +(\S+)$/.exec(headerValues(headers, 'proxy-authorization')[0] ?? '') ?? [];
  if (scheme.toLowerCase() === 'bearer') return digestOf(credentials);
  const [user = '', password] = Buffer.from(credentials, 'base64').toString().split(':');
  return digestOf(password || user);
}

export type Identity =
  { readonly agent: Agent; readonly refusal?: undefined } | { readonly agent?: Agent; readonly refusal: Refusal };

export function identify(snapshot: Snapshot, tokenDigest: string, inTunnel: boolean): Identity {
  const agent = snapshot.agentWith(tokenDigest);
  if (!agent) return { refusal: inTunnel ? TOKEN_REVOKED : TOKEN_REQUIRED };
  return agent.disabled ? { agent, refusal: agentDisabled(agent.name) } : { agent };
}
