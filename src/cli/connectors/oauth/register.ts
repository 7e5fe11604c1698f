import type { GuardedFetch } from '../../../credentials/guarded-fetch.ts';
import type { Client } from '../../../credentials/oauth/client.ts';
import { IssuerReply } from '../../../credentials/oauth/issuer-reply.ts';
import { DEVICE_GRANT } from './device.ts';
import { signInFailed } from './issuer-access.ts';

/** Registers a client (RFC 7591): for the code flow if it has a redirect, and otherwise for the device flow. */
export async function register(fetch: GuardedFetch, url: string, redirectUrl: string | undefined): Promise<Client> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify({
      client_name: 'Standin',
      application_type: 'native',
      token_endpoint_auth_method: 'none',
      grant_types: [redirectUrl ? 'authorization_code' : DEVICE_GRANT, 'refresh_token'],
      response_types: redirectUrl ? ['code'] : [],
      redirect_uris: redirectUrl ? [redirectUrl] : [],
    }),
  });
  const reply = await IssuerReply.read(url, response);
  const client_id = response.ok && reply.text('client_id');
  if (!client_id) throw signInFailed(reply.cause(), 'Register a client with the issuer, and give it with --client-id.');
  return { client_id, client_secret: reply.text('client_secret') };
}
