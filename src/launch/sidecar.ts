import { callAdmin } from '../admin/client.ts';
import { codeOf, invalid, messageOf } from '../errors.ts';
import { type Endpoint, formatHost, parseHostPattern } from '../policy/hosts.ts';
import { LOCAL_BINDER } from './capture/binder.ts';
import type { ProxyRoute } from './capture/carry.ts';
import { follow } from './capture/follow.ts';
import { Forwarder } from './capture/forwarder.ts';

export interface SidecarRequest {
  /** Set to ask the admin API. Otherwise the agent's own variables say everything, and no admin token is near it. */
  readonly agent: string | undefined;
  readonly hosts: readonly string[];
  readonly dns: Endpoint;
  readonly env: NodeJS.ProcessEnv;
  readonly note: (message: string) => void;
}

export interface Sidecar {
  readonly dns: string;
  readonly proxyUrl: string;
  stop(): Promise<void>;
}

/** The forwarder of `standin run`, for a network that something else has closed. */
export async function startSidecar({ agent, dns, env, note, ...request }: SidecarRequest): Promise<Sidecar> {
  const hosts = [...request.hosts, ...(env.STANDIN_CAPTURE?.split(',').filter(Boolean) ?? [])];
  const wrong = hosts.find((host) => !parseHostPattern(host));
  if (wrong !== undefined) throw invalid('invalid_host', `"${wrong}" is not a host.`, 'Write it as api.acme.com:8443.');
  const access = agent === undefined ? undefined : await callAdmin(env, 'agent.access', { agent });
  const route = access ?? routeIn(env);

  const forwarder = new Forwarder({ binder: LOCAL_BINDER, route, report: note });
  try {
    await forwarder.serveDns(dns);
  } catch (error) {
    throw invalid(
      'cannot_listen',
      `The sidecar cannot answer DNS on ${formatHost(dns, null)}: ${messageOf(error)}`,
      codeOf(error) === 'EACCES'
        ? 'Set the sysctl net.ipv4.ip_unprivileged_port_start=0 for the container or pod.'
        : 'Choose another address with --dns.',
    );
  }
  await forwarder.capture([...hosts, ...(access?.hosts ?? [])]);
  const stopFollowing =
    access &&
    follow(async () =>
      forwarder.capture([...hosts, ...(await callAdmin(env, 'agent.access', { agent: access.agent })).hosts]),
    );
  return {
    dns: formatHost(dns, null),
    proxyUrl: route.proxyUrl,
    async stop() {
      await stopFollowing?.();
      forwarder.close();
    },
  };
}

function routeIn(env: NodeJS.ProcessEnv): ProxyRoute {
  const url = URL.parse(env.HTTPS_PROXY ?? env.https_proxy ?? '');
  const token = url?.password || url?.username;
  if (url && token && /^https?:$/.test(url.protocol)) return { proxyUrl: url.origin, token };
  throw invalid(
    'proxy_missing',
    "HTTPS_PROXY does not hold the proxy's address and an agent's token.",
    'Give the sidecar the variables from: standin env --agent NAME --format docker',
  );
}
