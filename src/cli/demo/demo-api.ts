import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createAuthority, createIssuer } from '../../tls/certificates.ts';

export interface DemoApi {
  /** `host:port`. */
  readonly host: string;
  readonly ca: string;
  /** The key it accepts. */
  key: string;
  /** The Authorization header of each request it got. */
  readonly received: string[];
  close(): void;
}

const HOST = 'api.acme.localhost';

/** A stand-in for a vendor: HTTPS on loopback, with a CA of its own, and a careless debug route that echoes the key. */
export async function startDemoApi(key: string): Promise<DemoApi> {
  const authority = await createAuthority();
  const leaf = await (await createIssuer(authority))(HOST);
  const server = createServer({ cert: leaf.certificate, key: leaf.key.reveal() }, (request, response) => {
    const { authorization = '' } = request.headers;
    api.received.push(authorization);
    if (authorization !== `Bearer ${api.key}`) response.writeHead(401).end('{"error":"bad key"}');
    else response.end(JSON.stringify(request.url === '/debug' ? { you_sent: authorization } : { user: 'acme-bot' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const api: DemoApi = {
    host: `${HOST}:${(server.address() as AddressInfo).port}`,
    ca: authority.certificate,
    key,
    received: [],
    close: () => server.close().closeAllConnections(),
  };
  return api;
}
