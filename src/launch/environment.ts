import { hostPattern } from '../policy/hosts.ts';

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
  return set || /^(PATH|HOME|SHELL|USER|IFS|NO_PROXY|NODE_OPTIONS|(LD|DYLD|STANDIN)_\w*)$/i.test(name);
}

/** The variables that send an agent's requests through Standin. `bundle` is the trust bundle's path as the agent sees it. */
export function agentEnvironment(access: AgentAccess, bundle: string): Record<string, string> {
  const { protocol, hostname, port } = new URL(access.proxyUrl);
  // Always with a port: curl and git take a proxy without one to be on 1080.
  const proxy = `${protocol}//${access.agent}:${access.token}@${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  const direct = directHosts(access.hosts).join(',');
  return {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxy])),
    NO_PROXY: direct,
    no_proxy: direct,
    ...SWITCHES,
    ...Object.fromEntries(TRUST_VARIABLES.map((name) => [name, bundle])),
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
