import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { type Endpoint, formatHost } from '../../policy/hosts.ts';
import { bareHost } from '../../url-host.ts';

/** How an agent reaches the proxy. */
export interface ProxyRoute {
  /** Without credentials. */
  readonly proxyUrl: string;
  readonly token: string;
}

export const proxyHost = ({ proxyUrl }: ProxyRoute): string => bareHost(new URL(proxyUrl));

/**
 * Carries a client's connection to the proxy: through a CONNECT to `target`, or as it is if the client speaks to the
 * proxy itself. It reads none of the bytes. Rejects, with the client cut off, if the proxy does not take it.
 */
export async function carry(client: Socket, route: ProxyRoute, target: Endpoint | undefined): Promise<void> {
  const proxy = dial(route);
  for (const [one, other] of [
    [client, proxy],
    [proxy, client],
  ] as const) {
    // A side that has finished sending may still be waiting for its answer.
    one.allowHalfOpen = true;
    one.setNoDelay().on('error', () => {});
    // After a clean end the other side still has bytes to deliver. After a break it must see a break.
    one.once('close', (broke) => (broke || !one.readableEnded || !one.writableFinished) && cut(other));
  }
  try {
    await (target ? openTunnel(proxy, route, target) : once(proxy, 'connect'));
  } catch (error) {
    proxy.destroy();
    throw error;
  }
  client.pipe(proxy).pipe(client);
}

function dial(route: ProxyRoute): Socket {
  const { protocol, port } = new URL(route.proxyUrl);
  const host = proxyHost(route);
  if (protocol === 'http:') return connect({ host, port: Number(port || 80) });
  return connectTls({
    host,
    port: Number(port || 443),
    rejectUnauthorized: true,
    ...(!isIP(host) && { servername: host }),
  });
}

async function openTunnel(proxy: Socket, { token }: ProxyRoute, target: Endpoint): Promise<void> {
  const path = formatHost(target, null);
  const headers = { Host: path, 'Proxy-Authorization': `Bearer ${token}`, Connection: 'keep-alive' };
  const call = request({ method: 'CONNECT', path, headers, createConnection: () => proxy }).end();
  const [{ statusCode, headers: reply }, , head] = (await once(call, 'connect')) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode} ${reply['x-standin-error'] ?? ''}`.trim());
  if (head.length > 0) proxy.unshift(head);
}

/** A plain close would pass for the end of a reply that has no length. Only an open TCP socket can be reset. */
function cut(socket: Socket): void {
  if (socket.destroyed || socket.connecting || socket.writableEnded || 'encrypted' in socket) socket.destroy();
  else socket.resetAndDestroy();
}
