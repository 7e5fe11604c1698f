import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { isIP, type Socket } from 'node:net';
import ipaddr from 'ipaddr.js';
import { invalid, Refusal } from '../../errors.ts';
import {
  type Endpoint,
  formatHost,
  isLoopbackName,
  matchesEndpoint,
  parseEndpoint,
  parseHostPattern,
} from '../../policy/hosts.ts';
import { percentDecode } from '../../redact/escapes.ts';
import { Plaintext, toText } from '../../redact/plaintext.ts';
import { asUnused } from './unused-socket.ts';

/** A proxy that this network's traffic must go through. */
export class CompanyProxy {
  readonly endpoint: Endpoint;
  readonly secure: boolean;
  readonly password: Plaintext | undefined;
  readonly #user: string;
  readonly #bypass: ((to: Endpoint) => boolean)[];

  /** `bypass` is written like NO_PROXY. */
  constructor(address: string, bypass: string) {
    const url = URL.parse(address.includes('://') ? address : `http://${address}`);
    this.secure = url?.protocol === 'https:';
    const endpoint =
      url && /^https?:$/.test(url.protocol) ? parseEndpoint(url.host, this.secure ? 443 : 80) : undefined;
    if (!url || !endpoint) {
      // The text is not repeated, because it may hold a password.
      throw invalid(
        'invalid_upstream_proxy',
        'The upstream proxy is not an http:// or https:// URL.',
        'Set STANDIN_UPSTREAM_PROXY to such a URL, or to "none".',
      );
    }
    this.endpoint = endpoint;
    this.#user = percentDecode(url.username);
    this.password = url.username || url.password ? new Plaintext(toText(percentDecode(url.password))) : undefined;
    this.#bypass = bypass
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(bypassRule);
  }

  /** From Standin's own variables, or else the usual ones. In a shell that has run `standin env`, those name Standin itself. */
  static from(env: NodeJS.ProcessEnv): CompanyProxy | undefined {
    const usual = env.HTTPS_PROXY || env.https_proxy;
    const address = env.STANDIN_UPSTREAM_PROXY ?? (usual?.includes('standin_agent_') ? undefined : usual);
    if (!address || address === 'none') return undefined;
    return new CompanyProxy(address, env.STANDIN_UPSTREAM_BYPASS ?? (env.NO_PROXY || env.no_proxy || ''));
  }

  /** Loopback never goes through it: there, the name would mean the proxy's own machine. */
  carries(to: Endpoint): boolean {
    return !isLoopbackName(to.host) && !this.#bypass.some((rule) => rule(to));
  }

  get headers(): string[] {
    if (!this.password) return [];
    return [
      'Proxy-Authorization',
      `Basic ${Buffer.from(`${this.#user}:${this.password.reveal()}`, 'latin1').toString('base64')}`,
    ];
  }

  /** Turns a connection to the proxy into one to `to`. */
  async tunnel(socket: Socket, to: Endpoint, signal: AbortSignal): Promise<Socket> {
    const path = formatHost(to, null);
    const call = request({
      method: 'CONNECT',
      path,
      headers: ['Host', path, ...this.headers] as never,
      createConnection: () => asUnused(socket),
      signal,
    });
    const [{ statusCode = 0 }, , head] = (await once(call.end(), 'connect')) as [IncomingMessage, Socket, Buffer];
    if (statusCode >= 200 && statusCode < 300) {
      if (head.length > 0) socket.unshift(head);
      return socket;
    }
    socket.destroy();
    throw new Refusal(
      502,
      'upstream_proxy_refused',
      `The upstream proxy ${formatHost(this.endpoint, null)} answered ${statusCode} to CONNECT ${path}.`,
      statusCode === 407
        ? "Ask the operator to check the user and password in the proxy's URL."
        : 'Ask its administrator to allow the host, or bypass it.',
      statusCode >= 500,
    );
  }
}

/** `*`, an address or range, or a domain with everything under it, each with or without a port. */
function bypassRule(entry: string): (to: Endpoint) => boolean {
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return ({ host }) =>
      isIP(host) > 0 && ipaddr.parse(host).kind() === range[0].kind() && ipaddr.parse(host).match(range);
  }
  const pattern = parseHostPattern(isIP(entry) === 6 ? `[${entry}]` : entry.replace(/^\*?\./, ''));
  // NO_PROXY is shared with other programs, and may hold forms that only they know.
  if (!pattern) return () => false;
  return (to) =>
    matchesEndpoint(pattern, to, '*') || matchesEndpoint({ ...pattern, host: `*.${pattern.host}` }, to, '*');
}
