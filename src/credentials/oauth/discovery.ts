import * as z from 'zod';
import { StandinError } from '../../errors.ts';
import { jsonObjectIn } from '../../redact/quiet-json.ts';
import { type GuardedFetch, ownUrlSchema } from '../guarded-fetch.ts';
import type { OAuthSettings } from '../kinds/oauth2.ts';

export type Discovered = Pick<
  OAuthSettings,
  'resource' | 'issuer' | 'tokenUrl' | 'authorizeUrl' | 'deviceUrl' | 'registrationUrl'
>;

/** RFC 9728. */
const resourceSchema = z.object({
  resource: ownUrlSchema,
  authorization_servers: z.tuple([ownUrlSchema], z.string()),
  scopes_supported: z.array(z.string()).nullish(),
});

/** RFC 8414. */
const issuerSchema = z.object({
  issuer: ownUrlSchema,
  token_endpoint: ownUrlSchema,
  authorization_endpoint: ownUrlSchema.nullish(),
  device_authorization_endpoint: ownUrlSchema.nullish(),
  registration_endpoint: ownUrlSchema.nullish(),
  code_challenge_methods_supported: z.array(z.string()).nullish(),
});

const failed = (cause: string): StandinError =>
  new StandinError(
    422,
    'discovery_failed',
    `Discovery failed: ${cause}.`,
    'Check the URL, or give --token-url and --authorize-url in place of --discover.',
  );

const withoutSlash = (text: string): string => text.replace(/\/$/, '');

/** Finds an MCP server's issuer. All of it is the word of servers that nobody has vouched for yet. */
export async function discover(fetch: GuardedFetch, server: URL): Promise<{ found: Discovered; offered: string[] }> {
  const wellKnown = `${server.origin}/.well-known/oauth-protected-resource`;
  const places = [...(await announcedBy(fetch, server)), wellKnown + withoutSlash(server.pathname), wellKnown];
  const described = await firstDocument(fetch, places, resourceSchema);
  // Or a server could name another as its resource, and be handed tokens that are good there.
  if (described && !`${server.origin}${server.pathname}/`.startsWith(`${baseOf(described.resource)}/`))
    throw failed(`${server.href} describes another resource, ${described.resource}`);

  // Servers from before that document was required are their own issuers.
  const issuer = described?.authorization_servers[0] ?? server.origin;
  const metadata = await firstDocument(fetch, metadataPlaces(new URL(issuer)), issuerSchema);
  if (!metadata) throw failed(`${issuer} publishes no OAuth metadata`);
  if (withoutSlash(metadata.issuer) !== withoutSlash(issuer))
    throw failed(`the metadata at ${issuer} is for another issuer, ${metadata.issuer}`);
  if (metadata.code_challenge_methods_supported?.includes('S256') === false)
    throw failed(`${issuer} does not support PKCE with S256`);
  const found = {
    resource: described?.resource ?? server.href,
    issuer: metadata.issuer,
    tokenUrl: metadata.token_endpoint,
    authorizeUrl: metadata.authorization_endpoint ?? undefined,
    deviceUrl: metadata.device_authorization_endpoint ?? undefined,
    registrationUrl: metadata.registration_endpoint ?? undefined,
  };
  return { found, offered: described?.scopes_supported ?? [] };
}

function baseOf(resource: string): string {
  const { origin, pathname } = new URL(resource);
  return origin + withoutSlash(pathname);
}

/** A server's 401 can say where it is described. A ping, since a GET would open an event stream. */
async function announcedBy(fetch: GuardedFetch, server: URL): Promise<string[]> {
  const reply = await fetch(server, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
  });
  const url = /\bresource_metadata="?([^\s",]+)/.exec(reply.headers.get('www-authenticate') ?? '')?.[1];
  return url === undefined ? [] : [url];
}

function metadataPlaces({ origin, pathname }: URL): string[] {
  const path = withoutSlash(pathname);
  return [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ];
}

async function firstDocument<Document>(
  fetch: GuardedFetch,
  places: readonly string[],
  schema: z.ZodType<Document>,
): Promise<Document | undefined> {
  for (const url of new Set(places)) {
    const reply = await fetch(url, { headers: { accept: 'application/json' } });
    const json = reply.ok ? jsonObjectIn(await reply.text()) : undefined;
    if (!json) continue;
    const { data, error } = schema.safeParse(json);
    if (!error) return data;
    throw failed(`in ${url}, ${error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ')}`);
  }
  return undefined;
}
