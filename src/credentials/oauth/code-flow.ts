import { createHash, randomBytes } from 'node:crypto';
import type { OAuthSettings } from '../kinds/oauth2.ts';
import { callIssuer, formOf } from './call-issuer.ts';
import type { Client } from './client.ts';
import type { IssuerReply } from './issuer-reply.ts';
import { type Attendant, conceal, type SignIn, signInFailed } from './sign-in.ts';

/** What must be remembered, and kept secret, while the operator is at the issuer. */
export interface AwaitedCode {
  readonly settings: OAuthSettings;
  readonly client: Client;
  readonly redirect_uri: string;
  readonly state: string;
  readonly code_verifier: string;
}

/** The first half of the code flow with PKCE: the page that the operator is sent to. */
export async function askForCode(
  signIn: SignIn,
  redirect_uri: string,
): Promise<{ page: string; awaited: AwaitedCode }> {
  const { settings, extraParams } = signIn;
  const { scopes, resource } = settings;
  const client = await signIn.client(redirect_uri);
  const state = randomBytes(16).toString('hex');
  const code_verifier = randomBytes(32).toString('base64url');
  const page = new URL(settings.authorizeUrl as string);
  const params = formOf({
    // Without it, an OpenID Connect issuer drops that scope in silence.
    prompt: scopes.includes('offline_access') && !page.searchParams.has('prompt') ? 'consent' : undefined,
    ...extraParams,
    response_type: 'code',
    client_id: client.client_id,
    redirect_uri,
    scope: scopes.join(' '),
    resource,
    state,
    code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
    code_challenge_method: 'S256',
  });
  // A discovered URL could bring scopes of its own.
  page.searchParams.delete('scope');
  for (const [name, value] of params) page.searchParams.set(name, value);
  return { page: page.href, awaited: { settings, client, redirect_uri, state, code_verifier } };
}

/** The second half, with the query of the redirect. */
export function redeemCode(awaited: AwaitedCode, query: URLSearchParams, by: Attendant): Promise<IssuerReply> {
  const { settings, client, redirect_uri, state, code_verifier } = awaited;
  const { issuer, tokenUrl, resource } = settings;
  if (query.get('state') !== state) throw signInFailed('that is not the address that this sign-in led to');
  // RFC 9207: a server can send the browser to an honest issuer, and name its own token URL to collect the code.
  if (issuer && query.has('iss') && query.get('iss') !== issuer)
    throw signInFailed(`the answer came from ${query.get('iss')}, and not from ${issuer}`);
  const code = query.get('code');
  if (!code)
    throw signInFailed(
      [query.get('error') ?? 'no code came back', query.get('error_description')].filter(Boolean).join(', '),
    );
  conceal(by, client.client_secret, code, code_verifier);
  const form = { grant_type: 'authorization_code', code, code_verifier, redirect_uri, resource };
  return callIssuer(by.fetch, tokenUrl, client, form);
}
