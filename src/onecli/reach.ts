import type { AddressInfo } from 'node:net';
import { DEFAULT_PROXY, urlOf } from '../addresses.ts';
import type { Serving } from '../admin/operation.ts';
import { isLoopbackName } from '../policy/hosts.ts';
import { bareHost } from '../url-host.ts';

export const DOCKER_HOST = 'host.docker.internal';

const BRIDGE = `$(docker network inspect bridge --format '{{(index .IPAM.Config 0).Gateway}}')`;

/** Where a container finds the proxy, and why it may not. */
export function proxyForContainers(
  serving: Serving | undefined,
  platform = process.platform,
): { url: string; warnings: string[] } {
  const url = new URL(serving?.publicUrl ?? serving?.proxyUrl ?? urlOf(DEFAULT_PROXY));
  if (isLoopbackName(bareHost(url))) url.hostname = DOCKER_HOST;
  const { address, port } = (serving?.proxy.server.address() as AddressInfo | null) ?? {
    ...DEFAULT_PROXY,
    address: DEFAULT_PROXY.host,
  };
  // Docker Desktop passes that name on to the host's loopback. On Linux it is the bridge's address.
  const unreachable = platform === 'linux' && url.hostname === DOCKER_HOST && isLoopbackName(address);
  const warning = `The proxy listens on loopback, which containers on Linux cannot reach. Bind it, and only it, to the Docker bridge: standin serve --proxy "${BRIDGE}:${port}"`;
  return { url: url.origin, warnings: unreachable ? [warning] : [] };
}
