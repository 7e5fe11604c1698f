import type { Endpoint } from './policy/hosts.ts';

export const DEFAULT_PROXY: Endpoint = { host: '127.0.0.1', port: 10255 };
export const DEFAULT_ADMIN: Endpoint = { host: '127.0.0.1', port: 10254 };

/** The URL by which this machine reaches a listener. */
export function urlOf({ host, port }: Endpoint): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
