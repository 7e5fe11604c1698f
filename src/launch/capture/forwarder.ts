import type { Socket as UdpSocket } from 'node:dgram';
import { type AddressInfo, isIPv4, type Server, type Socket } from 'node:net';
import { messageOf } from '../../errors.ts';
import {
  type Endpoint,
  formatHost,
  type HostPattern,
  hostPattern,
  isLoopbackName,
  isWildcard,
  matchesName,
} from '../../policy/hosts.ts';
import type { Binder } from './binder.ts';
import { carry, type ProxyRoute, proxyHost } from './carry.ts';
import { answerQueries } from './dns.ts';

export interface ForwarderOptions {
  readonly binder: Binder;
  readonly route: ProxyRoute;
  readonly report: (message: string) => void;
  /** Captured for every name. */
  readonly webPorts?: readonly number[];
  /** Beyond it, the name that was looked up longest ago is dropped. Its open connections go on. */
  readonly maxNames?: number;
}

/** A loopback address that stands for a host, and its listeners by port. */
interface Post {
  readonly host: string;
  readonly address: string;
  readonly listeners: Map<number, Promise<Server | undefined>>;
}

const LOCALHOST = '127.0.0.1';

/**
 * Makes clients that know nothing of proxies use one. Each name that is looked up gets a loopback address of its own,
 * so the address that a client connects to says which host it meant, whatever protocol it speaks. Nothing is decided
 * here: every connection goes to the proxy, under the agent's token.
 */
export class Forwarder {
  route: ProxyRoute;
  readonly #options: Required<ForwarderOptions>;
  #patterns: readonly HostPattern[] = [];
  /** Least recently looked up first. */
  readonly #names = new Map<string, Post>();
  /** For hosts that clients reach with no lookup. Keyed by host and port. */
  readonly #local = new Map<string, Post>();
  readonly #services: (Server | UdpSocket)[] = [];
  readonly #clients = new Set<Socket>();
  #issued = 0;

  constructor(options: ForwarderOptions) {
    this.#options = { webPorts: [80, 443], maxNames: 512, ...options };
    this.route = options.route;
  }

  async serveDns(at: Endpoint): Promise<number> {
    const socket = await this.#options.binder.udp(at);
    this.#services.push(socket);
    answerQueries(socket, (name) => this.#addressOf(name));
    return socket.address().port;
  }

  /** A port for clients that do follow the proxy variables. It adds no token: they bring their own. */
  async serveProxy(at: Endpoint): Promise<number> {
    const server = await this.#listen(at, undefined);
    this.#services.push(server);
    return (server.address() as AddressInfo).port;
  }

  /** Captures the ports that these host patterns name, and lets go of those that they no longer do. */
  async capture(hosts: readonly string[]): Promise<void> {
    this.#patterns = hosts.map(hostPattern);
    const wanted = localEndpoints(this.#patterns, this.#options.webPorts);
    for (const [key, post] of this.#local) {
      if (wanted.has(key)) continue;
      this.#local.delete(key);
      await this.#staff(post, []);
    }
    await Promise.all([
      ...[...this.#names.values()].map((post) => this.#staff(post, this.#portsOf(post.host))),
      ...[...wanted].map(([key, { host, port }]) => {
        const post = this.#local.get(key) ?? { host, address: localAddress(host), listeners: new Map() };
        this.#local.set(key, post);
        return this.#staff(post, [port]);
      }),
    ]);
  }

  close(): void {
    for (const post of [...this.#names.values(), ...this.#local.values()]) void this.#staff(post, []);
    for (const service of this.#services.splice(0)) service.close();
    for (const client of this.#clients) client.destroy();
  }

  /** The listeners are open before the client hears the address. */
  async #addressOf(host: string): Promise<string | undefined> {
    if (host === 'localhost') return LOCALHOST;
    // A sidecar that is its own resolver would otherwise carry connections to itself, without end.
    if (host === proxyHost(this.route)) return undefined;
    const post = this.#names.get(host) ?? { host, address: this.#newAddress(), listeners: new Map() };
    this.#names.delete(host);
    this.#names.set(host, post);
    const [oldest] = this.#names.values();
    if (oldest && this.#names.size > this.#options.maxNames) {
      this.#names.delete(oldest.host);
      void this.#staff(oldest, []);
    }
    await this.#staff(post, this.#portsOf(host));
    return post.address;
  }

  /** From 127.128.0.0/9, in turn: a client that kept a dropped address is refused, not sent to another host. */
  #newAddress(): string {
    const number = 0x80_0000 + (this.#issued++ % 0x7f_fffe) + 1;
    return `127.${number >> 16}.${(number >> 8) & 255}.${number & 255}`;
  }

  #portsOf(host: string): number[] {
    const named = this.#patterns.filter((pattern) => matchesName(pattern, host)).map(({ port }) => port);
    return [...this.#options.webPorts, ...named.filter((port) => typeof port === 'number')];
  }

  /** Leaves a post with listeners on exactly these ports. One that cannot be opened is reported once. */
  async #staff({ host, address, listeners }: Post, ports: readonly number[]): Promise<void> {
    const closing = [...listeners].filter(([port]) => !ports.includes(port));
    for (const [port] of closing) listeners.delete(port);
    for (const port of ports) {
      if (listeners.has(port)) continue;
      const opening = this.#listen({ host: address, port }, { host, port }).catch((error: unknown) => {
        this.#options.report(`${formatHost({ host, port }, null)} cannot be captured: ${messageOf(error)}`);
        return undefined;
      });
      listeners.set(port, opening);
    }
    await Promise.all([...closing.map(async ([, server]) => (await server)?.close()), ...listeners.values()]);
  }

  async #listen(at: Endpoint, target: Endpoint | undefined): Promise<Server> {
    const server = await this.#options.binder.tcp(at);
    server.on('error', (error) => this.#options.report(`A connection could not be accepted: ${error.message}`));
    return server.on('connection', (client) => {
      this.#clients.add(client.once('close', () => this.#clients.delete(client)));
      carry(client, this.route, target).catch((error: unknown) => {
        const what = target ? `to ${formatHost(target, null)} ` : '';
        if (!client.errored) this.#options.report(`A connection ${what}did not get through: ${messageOf(error)}`);
      });
    });
  }
}

const localAddress = (host: string): string => (isIPv4(host) || host === '::1' ? host : LOCALHOST);

/** Several names can mean 127.0.0.1, and a port there can stand for only one. `localhost` comes first. */
function localEndpoints(patterns: readonly HostPattern[], webPorts: readonly number[]): Map<string, Endpoint> {
  const rank = ({ host }: HostPattern): number => (host === 'localhost' ? 0 : host.endsWith('.localhost') ? 2 : 1);
  const local = patterns.filter((pattern) => isLoopbackName(pattern.host) && !isWildcard(pattern));
  const bySocket = new Map<string, Endpoint>();
  for (const { host, port: named } of local.sort((a, b) => rank(a) - rank(b))) {
    for (const port of typeof named === 'number' ? [named] : webPorts) {
      const socket = `${localAddress(host)} ${port}`;
      if (!bySocket.has(socket)) bySocket.set(socket, { host, port });
    }
  }
  return new Map([...bySocket.values()].map((endpoint) => [formatHost(endpoint, null), endpoint]));
}
