import type { Service } from '../../api/types.ts';

/** One host in plain ASCII, so that it is no wildcard, and a name in another script shows as punycode. */
const ONE_HOST = /^(?:[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\da-f:.]+\])(?::\d{1,5})?$/;

const withoutUsualPort = (host: string): string => host.replace(/:443$/, '');

/** Spelled as it would be dialed: `0x7f.1` is shown as 127.0.0.1. */
export function linkedHost(text: string): string | undefined {
  if (!ONE_HOST.test(text.toLowerCase())) return undefined;
  try {
    return new URL(`https://${text}`).host;
  } catch {
    return undefined;
  }
}

export const isPunycode = (host: string): boolean => /(?:^|\.)xn--/.test(host);

/** Shorter ids are parts of too many honest names. */
const SHORTEST_BORROWED = 5;

/** The service whose name is in a host that is not its own, as in `api.github.com.evil.test`. */
export const namesake = (services: readonly Service[], host: string): Service | undefined =>
  services.find(({ id }) => id.length >= SHORTEST_BORROWED && host.includes(id));

const isAt = ({ hosts }: Service, host: string): boolean =>
  hosts.map(withoutUsualPort).some((own) => (own.startsWith('*.') ? host.endsWith(own.slice(1)) : own === host));

/**
 * An agent can write the whole link. So the host decides which service it is, and the link's own word only chooses
 * among those that the catalog has at that host.
 */
export function linkedService(services: readonly Service[], host: string | undefined, id: string | undefined) {
  const named = (among: readonly Service[]) => among.find((service) => service.id === id);
  if (host === undefined) return { service: named(services), neighbours: [] };
  // A vendor's main service has the shortest name.
  const here = services.filter((service) => isAt(service, host)).sort((a, b) => a.id.length - b.id.length);
  const service = named(here) ?? here[0];
  return { service, neighbours: here.filter((other) => other !== service) };
}
