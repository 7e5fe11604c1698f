import type { Service } from '../../api/types.ts';

/** One host in plain ASCII, so that it can be neither a wildcard nor a look-alike from another script. */
const ONE_HOST = /^(?:[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\da-f:.]+\])(?::\d{1,5})?$/;

const withoutUsualPort = (host: string): string => host.replace(/:443$/, '');

export const linkedHost = (text: string): string | undefined =>
  ONE_HOST.test(text.toLowerCase()) ? withoutUsualPort(text.toLowerCase()) : undefined;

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
