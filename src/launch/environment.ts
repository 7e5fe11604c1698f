import { hostPattern } from '../policy/hosts.ts';
import { type GitLogin, gitVariables, javaOptions } from './client-settings.ts';
import type { TrustFiles } from './trust-files.ts';

/** What an agent needs in order to use the proxy. */
export interface AgentAccess {
  readonly agent: string;
  readonly token: string;
  /** Without credentials. */
  readonly proxyUrl: string;
  /** False when no server is running, and `proxyUrl` is only the default. */
  readonly serving: boolean;
  readonly caCertificate: string;
  /** Variable to placeholder, for each granted secret. */
  readonly placeholders: Readonly<Record<string, string>>;
  readonly gitLogins: readonly GitLogin[];
  /** The host patterns that its secrets and rules name. */
  readonly hosts: readonly string[];
}

const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

/** Some clients add the file to their roots and others replace their roots with it. The bundle is right for both. */
const TRUST_VARIABLES = [
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'DENO_CERT',
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'BUNDLE_SSL_CA_CERT',
  'HTTPLIB2_CA_CERTS',
  'CODEX_CA_CERTIFICATE',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
  'CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE',
];

const SWITCHES = { NODE_USE_ENV_PROXY: '1', GIT_HTTP_PROXY_AUTHMETHOD: 'basic' };

export function isReservedVariable(name: string): boolean {
  const set = [...PROXY_VARIABLES, ...TRUST_VARIABLES, ...Object.keys(SWITCHES)].includes(name.toUpperCase());
  return (
    set ||
    /^(PATH|HOME|SHELL|USER|IFS|NO_PROXY|NODE_OPTIONS|JAVA_TOOL_OPTIONS|(LD|DYLD|STANDIN|GIT_CONFIG)_\w*)$/i.test(name)
  );
}

export interface Setting {
  /** The agent's other variables, for the few that are added to and not replaced. */
  readonly inherited?: Readonly<Record<string, string>>;
  /** A forwarder carries its direct connections to the proxy. */
  readonly captured?: boolean;
}

/** The variables that send an agent's requests through Standin. `trust` has the paths as the agent sees them. */
export function agentEnvironment(
  access: AgentAccess,
  trust: TrustFiles,
  { inherited = {}, captured = false }: Setting = {},
): Record<string, string> {
  const { protocol, hostname, port: given } = new URL(access.proxyUrl);
  // Always with a port: curl and git take a proxy without one to be on 1080.
  const port = given || (protocol === 'https:' ? '443' : '80');
  const proxy = `${protocol}//${access.agent}:${access.token}@${hostname}:${port}`;
  // A captured port reaches the proxy either way, so naming one need not send the agent's own servers there too.
  const direct = directHosts(captured ? access.hosts.filter((host) => host.endsWith(':*')) : access.hosts);
  const java = javaOptions(trust.javaStore, captured ? undefined : { host: hostname, port, direct });
  return {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxy])),
    NO_PROXY: direct.join(','),
    no_proxy: direct.join(','),
    ...SWITCHES,
    ...Object.fromEntries(TRUST_VARIABLES.map((name) => [name, trust.bundle])),
    JAVA_TOOL_OPTIONS: `${inherited.JAVA_TOOL_OPTIONS ?? ''} ${java}`.trim(),
    ...gitVariables(access.gitLogins, Number(inherited.GIT_CONFIG_COUNT) || 0),
    ...access.placeholders,
  };
}

/** The agent's own local servers stay out of the proxy, unless a secret or a rule is about that very name. */
function directHosts(named: readonly string[]): string[] {
  const hosts = named.map((text) => hostPattern(text).host);
  return ['localhost', '127.0.0.1', '::1'].filter(
    (own) => !hosts.some((host) => host === own || host.endsWith(`.${own}`)),
  );
}
