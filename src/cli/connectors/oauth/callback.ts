import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { signInFailed } from '../../../credentials/oauth/sign-in.ts';
import { invalid, messageOf } from '../../../errors.ts';
import { isLoopbackName } from '../../../policy/hosts.ts';
import { bareHost } from '../../../url-host.ts';

const PATIENCE_MS = 10 * 60_000;
const HEADERS = { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store', connection: 'close' };

export interface Callback {
  readonly url: string;
  arrival(state: string): Promise<URLSearchParams>;
  close(): void;
}

/** Listens on loopback, at the client's registered redirect or else on a free port. */
export async function listenForCallback(registered: string | undefined): Promise<Callback> {
  const url = new URL(registered ?? 'http://127.0.0.1:0/callback');
  const host = bareHost(url);
  const fix = 'Give another --redirect-url, or use --sign-in paste.';
  if (url.protocol !== 'http:' || !isLoopbackName(host))
    throw invalid('usage', 'A browser sign-in needs a redirect to http:// on loopback.', fix);
  const server = createServer().listen(Number(url.port || 80), host.endsWith('localhost') ? '127.0.0.1' : host);
  await once(server, 'listening').catch((error: unknown) => {
    throw signInFailed(`${url.host} cannot be listened on (${messageOf(error)})`, fix);
  });
  url.port = String((server.address() as AddressInfo).port);

  const arrival = (state: string): Promise<URLSearchParams> =>
    new Promise((resolve, reject) => {
      setTimeout(() => reject(signInFailed('the browser did not come back in time')), PATIENCE_MS).unref();
      server.on('request', (request, response) => {
        const query = URL.parse(request.url ?? '', url.href)?.searchParams;
        // Any page or local user can call this port. Without the state they can neither plant a code nor end the wait.
        if (query?.get('state') !== state)
          response.writeHead(400, HEADERS).end('This is not the sign-in that Standin began.\n');
        else
          response
            .on('close', () => resolve(query))
            .writeHead(200, HEADERS)
            .end('You can close this page and go back to the terminal.\n');
      });
    });
  return { url: registered ?? url.href, arrival, close: () => server.close().closeAllConnections() };
}
