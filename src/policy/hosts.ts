import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';

/** Where a request goes. `host` is canonical: lower case, ASCII, no trailing dot, no brackets. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** `api.acme.com`, `*.acme.com` (any depth, not the apex) or `*`, with a port, `:*` or none. */
export interface HostPattern {
  readonly host: string;
  readonly port: number | '*' | undefined;
}

const AUTHORITY = /^(\[[\da-fA-F:.]+\]|[^\s:/?#@[\]\\%]+)(?::(\d{1,5}|\*))?$/;
const DNS_NAME = /^(?=.{1,253}$)[\w-]{1,63}(\.[\w-]{1,63})*$/;

/** One spelling per host: `0x7f.1` and `127.0.0.1` are the same place, and must meet the same rules. */
function canonicalHost(text: string): string | undefined {
  const host = domainToASCII(text).replace(/\.$/, '');
  if (host.startsWith('[')) return host.slice(1, -1);
  return DNS_NAME.test(host) ? host : undefined;
}

export function parseHostPattern(text: string): HostPattern | undefined {
  const [, name, portText] = AUTHORITY.exec(text) ?? [];
  if (name === undefined) return undefined;
  const port = portText === undefined || portText === '*' ? portText : Number(portText);
  if (typeof port === 'number' && (port < 1 || port > 65535)) return undefined;
  if (name === '*') return { host: '*', port };
  const wild = name.startsWith('*.');
  const host = canonicalHost(wild ? name.slice(2) : name);
  if (host === undefined || (wild && isIP(host))) return undefined;
  return { host: wild ? `*.${host}` : host, port };
}

/** Reads a CONNECT target or a `Host` header. */
export function parseEndpoint(authority: string, defaultPort?: number): Endpoint | undefined {
  const pattern = /^[!-~]+$/.test(authority) ? parseHostPattern(authority) : undefined;
  const port = pattern?.port ?? defaultPort;
  return pattern && !isWildcard(pattern) && typeof port === 'number' ? { host: pattern.host, port } : undefined;
}

export const isWildcard = (pattern: HostPattern): boolean => pattern.host.startsWith('*');

export const isLoopbackName = (host: string): boolean =>
  host === 'localhost' || host.endsWith('.localhost') || host === '::1' || /^127(\.\d+){3}$/.test(host);

/** The usual spelling, without port 443. */
export function formatHost({ host, port }: HostPattern, impliedPort: number | null = 443): string {
  const name = host.includes(':') ? `[${host}]` : host;
  return port === undefined || port === impliedPort ? name : `${name}:${port}`;
}

export function matchesName(pattern: HostPattern, host: string): boolean {
  return isWildcard(pattern) ? host.endsWith(pattern.host.slice(1)) : pattern.host === host;
}

/** `impliedPorts` are what a pattern without a port stands for. */
export function matchesEndpoint(
  pattern: HostPattern,
  to: Endpoint,
  impliedPorts: readonly number[] | '*' = [443],
): boolean {
  const ports = pattern.port ?? impliedPorts;
  const portMatches = ports === '*' || (typeof ports === 'number' ? ports === to.port : ports.includes(to.port));
  return portMatches && matchesName(pattern, to.host);
}

/** A pattern that was validated when it was stored. */
export function hostPattern(text: string): HostPattern {
  const pattern = parseHostPattern(text);
  if (!pattern) throw new Error(`not a host pattern: ${text}`);
  return pattern;
}

/** The pattern hosts that could match a host, to look up in an index: itself, then `*.` and each parent. */
export function patternHostsFor(host: string): string[] {
  const labels = host.split('.');
  return [host, ...labels.slice(1).map((_, index) => `*.${labels.slice(index + 1).join('.')}`)];
}
