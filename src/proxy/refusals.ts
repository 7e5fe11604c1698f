import { type Mint, servicesAt } from '../catalog/catalog.ts';
import { type Extras, type Problem, Refusal } from '../errors.ts';
import type { Placeholder } from '../inject/placeholders.ts';
import type { CompiledRule } from '../policy/compiled-rule.ts';
import { type Endpoint, formatHost, isLoopbackName } from '../policy/hosts.ts';
import { percentEncode } from '../redact/escapes.ts';
import { toBytes } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import { shellQuote } from '../shell.ts';
import type { Route } from './snapshot.ts';

/** INVALID_ARGUMENT, PERMISSION_DENIED, RESOURCE_EXHAUSTED and UNAVAILABLE. The rest are INTERNAL. */
const GRPC_STATUS: Record<number, string> = { 400: '3', 403: '7', 429: '8', 502: '14', 503: '14', 504: '14' };

/** The one way a problem becomes a reply to an agent. */
export function renderRefusal(
  problem: Problem,
  requestId: string,
  redactor: Redactor,
  grpc = false,
  dashboardUrl?: string,
): { headers: string[]; body: Buffer } {
  const { status, code, message, fix, retriable, extras } = problem;
  if (grpc) {
    // A gRPC client would read a JSON body as a broken message, and show that in place of the reason.
    const text = percentEncode(toBytes(redactor.mask(`${code}: ${message} Fix: ${fix}`)), /[^ -$&-~]/g);
    const headers = ['X-Standin-Error', code, 'X-Standin-Request-Id', requestId, 'Content-Type', 'application/grpc'];
    return {
      headers: [...headers, 'grpc-status', GRPC_STATUS[status] ?? '13', 'grpc-message', text],
      body: Buffer.alloc(0),
    };
  }
  const links = Object.entries((dashboardUrl && extras?.links) || {}).map(([field, page]) => [
    field,
    `${dashboardUrl}/#${page}`,
  ]);
  const fields = { ...extras?.fields, ...Object.fromEntries(links) };
  // git and others answer the challenge on the same connection, and some cannot skip a body to do so.
  const body = Buffer.from(
    status === 407
      ? ''
      : `${redactor.stringify({ error: code, message, fix, retriable, request_id: requestId, ...fields })}\n`,
  );
  const headers = ['X-Standin-Error', code, 'X-Standin-Request-Id', requestId, 'Content-Length', String(body.length)];
  headers.push(
    ...(status === 407 ? ['Proxy-Authenticate', 'Basic realm="Standin"'] : ['Content-Type', 'application/json']),
  );
  // The Anthropic and OpenAI SDKs would otherwise repeat any 429 or 5xx.
  headers.push(...(retriable ? ['Retry-After', String(extras?.retryAfter ?? 1)] : ['X-Should-Retry', 'false']));
  return { headers, body };
}

export const malformed = (cause: string, status = 400): Refusal =>
  new Refusal(status, 'malformed_request', `Malformed request: ${cause}.`, 'Correct the request.');

export const CONNECTION_ENDING = new Refusal(
  503,
  'limit_reached',
  'The request came behind the last one that its connection takes, so nothing was sent.',
  'Send it again on a new connection.',
);

export const TOKEN_REQUIRED = new Refusal(
  407,
  'proxy_auth_required',
  'The request has no valid agent token.',
  'Use the proxy URL that this prints: standin env --agent NAME',
);

export const TOKEN_REVOKED = new Refusal(
  403,
  'token_revoked',
  'The token that opened this connection is no longer valid.',
  'Restart the agent with the variables from: standin env --agent NAME',
);

export const agentDisabled = (agent: string): Refusal =>
  new Refusal(403, 'agent_disabled', `Agent "${agent}" is disabled.`, `standin agent enable ${agent}`);

export const AUDIT_UNAVAILABLE = new Refusal(
  503,
  'audit_unavailable',
  'The audit record could not be written, so nothing was sent.',
  "Ask the operator to check the disk that holds Standin's data.",
);

export const hostMismatch = (what: string, target: Endpoint): Refusal =>
  new Refusal(
    403,
    'host_mismatch',
    `${what} does not name ${formatHost(target)}, where this connection leads.`,
    'Use the same host and port in CONNECT, the TLS server name and the Host header.',
  );

/** Rules without a port allow 80 and 443. */
export function allowCommand(agent: string, endpoint: Endpoint, flags = ''): string {
  return `standin agent allow ${agent} ${shellQuote(formatHost(endpoint, endpoint.port === 80 ? 80 : 443))}${flags}`;
}

const pageOf = ({ name }: Route['agent']): string => `/agents/${name}`;

export function blockedByRule({ agent }: Route, rule: CompiledRule): Refusal {
  const [owner, fix] = rule.isGuard
    ? ["OneCLI's rules", 'Ask the operator to change that rule: onecli rules list']
    : [
        `policy "${agent.policy}"`,
        `Change that rule (standin policy show ${agent.policy}), then run: standin policy apply FILE`,
      ];
  const message = `Rule "${rule.name}" of ${owner} denies this request.`;
  const extras = { fields: { rule_name: rule.name }, links: { dashboard_url: pageOf(agent) } };
  return new Refusal(403, 'blocked_by_policy', message, fix, false, extras);
}

const serviceAt = ({ host, port }: Endpoint): string | undefined =>
  port === 443 ? servicesAt(host)[0]?.id : undefined;

/** Where the operator can connect the host or, if its secret exists, grant it. NanoClaw's agents know these fields. */
function whereToConnect({ agent, endpoint }: Route, exists: boolean): Extras {
  const service = serviceAt(endpoint);
  const query = new URLSearchParams({ host: formatHost(endpoint), agent: agent.name, ...(service && { service }) });
  const page = exists ? pageOf(agent) : `/connect?${query}`;
  return {
    fields: { hostname: endpoint.host },
    links: { connect_url: page, secret_url: page, ...(exists && { manage_url: page }) },
  };
}

export function blockedByDefault(route: Route): Refusal {
  const { agent, endpoint, bound } = route;
  const { fields, links } = whereToConnect(route, bound.length > 0);
  return new Refusal(
    403,
    'blocked_by_default_policy',
    `Agent "${agent.name}" has no secret for ${formatHost(endpoint)}, and policy "${agent.policy}" has no rule that allows this request.`,
    bound[0]
      ? enableCommand(agent.name, bound[0])
      : allowCommand(agent.name, endpoint, isLoopbackName(endpoint.host) ? ' --private' : ''),
    false,
    { fields: { ...fields, host: endpoint.host }, links: { ...links, dashboard_url: pageOf(agent) } },
  );
}

export function mintsCredential({ agent, endpoint }: Route, mint: Mint): Refusal {
  return new Refusal(
    403,
    'mints_credential',
    'This call would issue the agent a credential of its own, outside the vault.',
    allowCommand(agent.name, endpoint, ` --path ${shellQuote(mint.path.source)}`),
  );
}

export const cleartextCredential = ({ endpoint }: Route): Refusal =>
  new Refusal(
    403,
    'cleartext_credential',
    'A secret is never sent over cleartext HTTP.',
    `Call https://${formatHost(endpoint)} instead.`,
  );

export function credentialNotFound(route: Route, placeholder: Placeholder): Refusal {
  const { agent, endpoint, bound, credentials } = route;
  const host = formatHost(endpoint);
  const refusal = (message: string, fix: string, exists = false): Refusal =>
    new Refusal(403, 'credential_not_found', message, fix, false, whereToConnect(route, exists));
  const meant = bound.filter(
    ({ name, env }) =>
      (placeholder.kind !== 'named' || placeholder.secret === name) &&
      (placeholder.kind !== 'variable' || env.includes(placeholder.variable)),
  );
  const withheld = meant.find(({ name }) => !credentials.some((credential) => credential.name === name));
  if (withheld) {
    const until = agent.grants.find(({ secret }) => secret === withheld.name)?.expiresAt;
    const ungranted = until
      ? `was granted to agent "${agent.name}" until ${until}`
      : `is not granted to agent "${agent.name}"`;
    const state = withheld.disabled ? 'is disabled' : ungranted;
    return refusal(`Secret "${withheld.name}" ${state}.`, enableCommand(agent.name, withheld), true);
  }
  if (meant[0]) {
    return refusal(
      `Secret "${meant[0].name}" is for other paths: ${meant[0].paths.join(', ')}.`,
      `standin secret update ${meant[0].name} --path PATTERN`,
    );
  }
  const service = serviceAt(endpoint);
  const what = service && bound.length === 0 ? service : `NAME --host ${shellQuote(host)}`;
  const which =
    placeholder.kind === 'named'
      ? ` "${placeholder.secret}"`
      : placeholder.kind === 'variable'
        ? ` for \${${placeholder.variable}}`
        : '';
  return refusal(`No secret${which} is bound to ${host}.`, `standin connect ${what} --agent ${agent.name}`);
}

export const grantRevoked = ({ agent }: Route, secret: string): Refusal =>
  new Refusal(
    403,
    'grant_revoked',
    `Agent "${agent.name}" lost secret "${secret}" during the call.`,
    `standin agent grant ${agent.name} ${secret}`,
  );

export const tunnelWithdrawn = ({ agent, endpoint }: Route): Refusal =>
  new Refusal(
    403,
    'blocked_by_policy',
    `No rule allows a tunnel to ${formatHost(endpoint)} any more.`,
    allowCommand(agent.name, endpoint, ' --tunnel'),
  );

export const verifiedByAnotherCa = ({ endpoint }: Route): Refusal =>
  new Refusal(
    403,
    'upstream_untrusted',
    `This connection to ${formatHost(endpoint)} was verified by a CA that the message's secret does not trust.`,
    'Give the secrets of this host the same --upstream-ca.',
  );

export const keyCompromised = (secret: string): Refusal =>
  new Refusal(
    403,
    'grant_revoked',
    `The key of secret "${secret}" that this call used was withdrawn as compromised.`,
    'Make the call again.',
    true,
  );

export const VALUE_BEING_RENEWED = new Refusal(
  503,
  'credential_unavailable',
  'The value for this message is being renewed.',
  'Connect again.',
);

export const REQUEST_TRAILERS = new Refusal(
  501,
  'request_trailers',
  'Trailers on a request cannot be relayed.',
  'Send those fields as headers.',
);

function enableCommand(agent: string, secret: { name: string; disabled: boolean }): string {
  return secret.disabled ? `standin secret enable ${secret.name}` : `standin agent grant ${agent} ${secret.name}`;
}
