import type { GuardedFetch } from '../guarded-fetch.ts';
import type { OAuthSettings } from '../kinds/oauth2.ts';
import type { Client } from './client.ts';
import { IssuerReply } from './issuer-reply.ts';
import { type Attendant, conceal, type SignIn, signInFailed } from './sign-in.ts';

export const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';

/** The client that the operator brings. Absent if one is to be registered. */
export async function ownClient(settings: OAuthSettings, ask: () => Promise<Client>): Promise<Client | undefined> {
  if (settings.clientId) return { client_id: settings.clientId };
  return settings.signIn && settings.registrationUrl ? undefined : ask();
}

/** Gives the operator's client, or registers one the first time that it is called. */
export function clientFor(settings: OAuthSettings, own: Client | undefined, by: Attendant): SignIn['client'] {
  let client = own;
  return async (redirectUrl) => {
    client ??= await register(by.fetch, settings.registrationUrl as string, redirectUrl);
    conceal(by, client.client_secret);
    return client;
  };
}

/** Registers a client (RFC 7591): for the code flow if it has a redirect, and otherwise for the device flow. */
async function register(fetch: GuardedFetch, url: string, redirectUrl: string | undefined): Promise<Client> {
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
