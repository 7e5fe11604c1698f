import { parsePlaceholder, placeholderFor } from '../inject/placeholders.ts';
import { type AgentRequest, headerValues } from '../inject/request.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import { percentDecode } from '../redact/escapes.ts';

/** The token URL of a granted secret, on the route's host. */
export interface TokenEndpoint {
  readonly secret: string;
  readonly path: string;
}

const FIELDS = /(?:^|[&"])(?:client_secret|refresh_token|client_id)(?:=|"\s*:\s*")([^&"]{1,200})/g;
const CREDENTIAL = /(?:^|[&"])(?:client_secret|refresh_token|(?:client_)?assertion|(?:device_)?code|password)[="]/;

const patterns = new WeakMap<TokenEndpoint, PathPattern>();

function patternOf(endpoint: TokenEndpoint): PathPattern {
  const pattern = patterns.get(endpoint) ?? new PathPattern(endpoint.path);
  patterns.set(endpoint, pattern);
  return pattern;
}

/** However the path is spelled, and also as a GET, which some issuers take. */
export const isTokenRequest = (endpoints: readonly TokenEndpoint[], { methods, paths, query }: AgentRequest): boolean =>
  (methods.includes('POST') || (query !== undefined && /grant_type/i.test(percentDecode(query)))) &&
  endpoints.some((own) => patternOf(own).touches(paths));

/**
 * What to tell an SDK that runs its own token exchange with placeholders: a token that is a placeholder again.
 * Nothing is sent to the issuer. Absent if the request is some other client's, or if its body must be read first.
 */
export function placeholderToken(
  endpoints: readonly TokenEndpoint[],
  { headers, query = '', body }: AgentRequest,
): string | undefined {
  const fields = `${query}&${body?.text ?? ''}`;
  const [authorization] = headerValues(headers, 'authorization');
  const [, scheme, given = ''] = /^(?:(\S+) +)?(.*)/.exec(authorization ?? '') ?? [];
  const texts = [
    ...(scheme?.toLowerCase() === 'basic' ? Buffer.from(given, 'base64').toString().split(':') : [given]),
    ...[...fields.matchAll(FIELDS)].map(([, text = '']) => text),
  ];
  const placeholders = texts.flatMap((text) => parsePlaceholder(percentDecode(text)) ?? []);
  // Where the API shares the host, a request with no credential would be given the real token, and could trade it in.
  const isBare = body !== undefined && authorization === undefined && !CREDENTIAL.test(fields);
  if (placeholders.length === 0 && !isBare) return undefined;
  const named = endpoints.find(({ secret }) =>
    placeholders.some((own) => own.kind === 'named' && own.secret === secret),
  );
  const [only] = endpoints.length === 1 ? endpoints : [];
  const secret = (named ?? only)?.secret;
  const token = secret === undefined ? 'placeholder' : placeholderFor(secret);
  return JSON.stringify({ access_token: token, token_type: 'Bearer', expires_in: 3600 });
}
