import type { Service } from '../../catalog/schema.ts';
import { invalid } from '../../errors.ts';
import { hostPattern, matchesEndpoint, parseEndpoint } from '../../policy/hosts.ts';
import type { Source } from '../../vault/model.ts';
import { ownUrlSchema } from '../guarded-fetch.ts';
import type { OAuthSettings } from '../kinds/oauth2.ts';
import { type Discovered, discover } from './discovery.ts';
import type { Attendant } from './sign-in.ts';

interface Subject {
  readonly hosts: readonly string[];
  readonly service: Service | undefined;
}

export interface OAuthFlags {
  tokenUrl?: string;
  scope?: string[];
  signIn?: OAuthSettings['signIn'];
  authorizeUrl?: string;
  deviceUrl?: string;
  redirectUrl?: string;
  clientId?: string;
  discover?: string;
}

/** Flags first, then what was discovered, then what the secret has now or else the catalog. */
export async function oauthSource(flags: OAuthFlags, subject: Subject, by: Attendant, old?: Source): Promise<Source> {
  const known: Partial<OAuthSettings> = {
    ...((old as OAuthSettings | undefined) ?? fromCatalog(flags, subject)),
    ...(flags.discover !== undefined && (await fromServer(flags.discover, subject, by))),
  };
  const { tokenUrl = known.tokenUrl, authorizeUrl = known.authorizeUrl, deviceUrl = known.deviceUrl } = flags;
  const { redirectUrl = known.redirectUrl, clientId = known.clientId } = flags;
  const signIn = flags.signIn ?? known.signIn ?? (authorizeUrl ? 'browser' : deviceUrl ? 'device' : undefined);
  if (!tokenUrl) throw needs('A secret of kind oauth2', '--token-url');
  if (signIn === 'device' && !deviceUrl) throw needs('--sign-in device', '--device-url');
  if (signIn && signIn !== 'device' && !authorizeUrl) throw needs(`--sign-in ${signIn}`, '--authorize-url');
  if (clientId && !signIn) throw needs('--client-id is for a sign-in, which', '--authorize-url or --device-url');
  const scopes = flags.scope?.flatMap((text) => text.match(/\S+/g) ?? []) ?? known.scopes ?? [];
  return { ...known, kind: 'oauth2', tokenUrl, scopes, signIn, clientId, authorizeUrl, deviceUrl, redirectUrl };
}

const needs = (what: string, flag: string): Error =>
  invalid('usage', `${what} needs ${flag}.`, 'Add it, or for a remote MCP server use --discover URL.');

/** One issuer's code must not be taken to another's token URL. */
function fromCatalog(flags: OAuthFlags, { service }: Subject): Partial<OAuthSettings> {
  const { tokenUrl, authorizeUrl, deviceUrl } = service?.oauth ?? {};
  return (flags.tokenUrl ?? tokenUrl) === tokenUrl ? { tokenUrl, authorizeUrl, deviceUrl } : {};
}

async function fromServer(address: string, subject: Subject, by: Attendant): Promise<Discovered> {
  if (!ownUrlSchema.safeParse(address).success)
    throw invalid('usage', '--discover takes an https:// URL.', "Give the MCP server's own URL.");
  const server = new URL(address);
  const endpoint = parseEndpoint(server.host, 443);
  if (!endpoint || !subject.hosts.some((host) => matchesEndpoint(hostPattern(host), endpoint)))
    throw invalid('usage', `${server.host} is not one of the secret's hosts.`, `Add --host ${server.host}`);
  const { found, offered } = await discover(by.fetch, server);
  const rows = Object.entries({ ...found, 'scopes offered': offered.join(' ') }).filter(([, value]) => value);
  by.tell(
    `${server.host} names these. Go on only if you trust them:`,
    ...rows.map(([name, value]) => `  ${name}: ${value}`),
  );
  return found;
}
