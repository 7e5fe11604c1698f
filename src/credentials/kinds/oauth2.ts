import { createHash } from 'node:crypto';
import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { Plaintext, toText } from '../../redact/plaintext.ts';
import { ownUrlSchema } from '../guarded-fetch.ts';
import { type Errand, type Obtained, rejectedBySource, type SourceKind } from '../kind.ts';
import { callIssuer } from '../oauth/call-issuer.ts';
import { CLIENT_FIX, type Client, parseClient } from '../oauth/client.ts';
import { ASSUMED_SECONDS } from '../oauth/issuer-reply.ts';

const settings = z.strictObject({
  kind: z.literal('oauth2'),
  tokenUrl: ownUrlSchema,
  scopes: z.array(z.string().regex(/^[!#-[\]-~]+$/, 'a scope is ASCII, with no space or quote')).default([]),
  /** The API that tokens are asked for (RFC 8707). */
  resource: ownUrlSchema.optional(),
  // The rest is for the command line, so that `rotate` can sign in the way `connect` did.
  signIn: z.enum(['browser', 'paste', 'device']).optional(),
  clientId: z.string().min(1).optional(),
  issuer: ownUrlSchema.optional(),
  authorizeUrl: ownUrlSchema.optional(),
  deviceUrl: ownUrlSchema.optional(),
  registrationUrl: ownUrlSchema.optional(),
  redirectUrl: ownUrlSchema.optional(),
});

export type OAuthSettings = z.output<typeof settings>;

const clientIn = (material: Plaintext): Client => parseClient(toText(material.reveal()));

/** OAuth 2, by refresh token where there is one and by client credentials otherwise. */
export const oauth2: SourceKind<OAuthSettings> = {
  settings,
  minted: true,
  tokenUrl: ({ tokenUrl }) => tokenUrl,

  secretsIn(material) {
    const { client_secret, refresh_token, signed_in } = clientIn(material);
    // Escaped and then base64, as it goes into Basic auth, is not among the spellings that are derived from it.
    const secrets = [client_secret, encodeURIComponent(client_secret ?? ''), refresh_token, signed_in?.access_token];
    const parts = [...new Set(secrets)].flatMap((text) => (text ? new Plaintext(text) : []));
    if (parts.length > 0) return parts;
    throw invalid('invalid_value', 'The OAuth client has neither a secret nor a refresh token.', CLIENT_FIX);
  },

  async obtain(errand) {
    const client = clientIn(errand.material);
    const { signed_in, refresh_token } = client;
    if (!signed_in) return mint(client, errand);
    const expiresAt = signed_in.expires_at ?? Date.now() + ASSUMED_SECONDS * 1000;
    if (expiresAt > Date.now() && !(errand.replaces && refresh_token))
      return { value: new Plaintext(signed_in.access_token), expiresAt };
    // Client credentials would work at some issuers, and silently change who is calling.
    if (!refresh_token) throw rejectedBySource('the sign-in has expired, and the issuer gave no refresh token');
    return mint(client, errand);
  },
};

async function mint(client: Client, { settings, kept, keep, fetch }: Errand<OAuthSettings>): Promise<Obtained> {
  const { tokenUrl, scopes, resource } = settings;
  const successor = client.refresh_token && successorName(tokenUrl, client.refresh_token);
  const latest = successor && kept[successor];
  const refreshToken = latest ? toText(latest.reveal()) : client.refresh_token;
  const askedAt = Date.now();
  const reply = await callIssuer(fetch, tokenUrl, client, {
    grant_type: refreshToken ? 'refresh_token' : 'client_credentials',
    refresh_token: refreshToken,
    // A sign-in asked for them already. Naming one that the user declined would fail every refresh.
    scope: client.signed_in ? undefined : scopes.join(' '),
    resource,
  });
  // Before anything else in the reply is judged: the old one is spent, whatever is wrong with the rest.
  const rotated = reply.text('refresh_token');
  if (successor && rotated && rotated !== refreshToken) keep(successor, new Plaintext(rotated));
  return reply.token(askedAt);
}

/** Found again by any version that was given the same refresh token, and by none with another token URL. */
const successorName = (tokenUrl: string, given: string): string =>
  `refresh ${createHash('sha256').update(`${tokenUrl} ${given}`).digest('base64url')}`;
