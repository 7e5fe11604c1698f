import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import http2, { type ClientHttp2Session } from 'node:http2';
import type { Socket } from 'node:net';
import tls, { type TLSSocket } from 'node:tls';
import { asUnused } from '../../src/proxy/upstream/unused-socket.ts';

export interface Access {
  readonly agent: string;
  readonly token: string;
  readonly proxyUrl: string;
  readonly caCertificate: string;
}

export interface Sending {
  readonly body?: string;
  readonly host?: string;
  /** On a tunnel of its own, rather than a kept one. */
  readonly fresh?: true;
}

export const HEADERS = { authorization: 'Bearer placeholder', 'accept-encoding': 'gzip' };

/** An agent that reaches one API through Standin. */
export class Client {
  readonly #kept = this.#pool(true);
  readonly #fresh = this.#pool(false);
  readonly #access: Access;
  readonly #trust: tls.SecureContext;
  readonly host: string;

  constructor(access: Access, host: string) {
    this.#access = access;
    this.#trust = tls.createSecureContext({ ca: access.caCertificate });
    this.host = host;
  }

  async tunnel(host = this.host, protocol = 'http/1.1'): Promise<TLSSocket> {
    const { agent, token, proxyUrl } = this.#access;
    const headers = { 'proxy-authorization': `Basic ${btoa(`${agent}:${token}`)}` };
    const { hostname, port } = new URL(proxyUrl);
    const connect = http.request({ hostname, port, method: 'CONNECT', path: host, headers, agent: false });
    const [, socket] = (await once(connect.end(), 'connect')) as [IncomingMessage, Socket];
    const servername = host.split(':')[0];
    const secure = tls.connect({ socket, servername, secureContext: this.#trust, ALPNProtocols: [protocol] });
    await once(secure, 'secureConnect');
    return asUnused(secure).on('error', () => {});
  }

  async send(path: string, { body, host = this.host, fresh }: Sending = {}): Promise<IncomingMessage> {
    const options = { agent: fresh ? this.#fresh : this.#kept, method: body ? 'POST' : 'GET' };
    const headers = { ...HEADERS, 'content-type': 'application/json' };
    const request = http.request(`http://${host}${path}`, { ...options, headers }).end(body);
    return (await once(request, 'response'))[0];
  }

  async session(): Promise<ClientHttp2Session> {
    const socket = await this.tunnel(this.host, 'h2');
    return http2.connect(`https://${this.host}`, { createConnection: () => socket }).on('error', () => {});
  }

  close(): void {
    this.#kept.destroy();
  }

  #pool(keepAlive: boolean): http.Agent {
    const createConnection = ({ host, port }: http.RequestOptions, made: (error: unknown, socket?: Socket) => void) =>
      void this.tunnel(`${host}:${port}`).then((socket) => made(null, socket), made);
    return Object.assign(new http.Agent({ keepAlive, maxFreeSockets: 16 }), { createConnection });
  }
}
