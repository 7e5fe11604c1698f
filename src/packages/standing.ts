import type { SecretView } from '../admin/secret-view.ts';
import type { Slot } from '../inject/slots.ts';
import { stemOf } from './names.ts';
import { hostsOf, type Need, namer } from './needs.ts';
import { covers } from './services.ts';

export type Status = 'missing' | 'connected' | 'granted' | 'disabled' | 'unswappable';

export type Stored = Pick<SecretView, 'name' | 'service' | 'hosts' | 'env' | 'agents' | 'disabled'>;

/** A need beside the vault. */
export interface Standing {
  readonly need: Need;
  readonly status: Status;
  /** The secret that meets it, or else a name that is free for one. */
  readonly secret: string;
  readonly stored: Stored | undefined;
  /** One of the operator's secrets, whose variable the package asks for on another host. */
  readonly namesake?: Stored | undefined;
}

/** A secret meets a need only where the operator has bound it already. */
export function meets(secret: Stored, { namedHosts, service, variables }: Need): boolean {
  if (service && secret.service && secret.service !== service.id) return false;
  const standsFor = variables.some((name) => secret.env.includes(name));
  const exact = namedHosts.filter((host) => !host.startsWith('*'));
  if (exact.length > 0) return exact.every((host) => covers(secret.hosts, host));
  if (namedHosts.length > 0) return namedHosts.every((host) => secret.hosts.some((own) => own.endsWith(host.slice(1))));
  return (
    standsFor ||
    (service !== undefined && (secret.service === service.id || covers(secret.hosts, service.hosts[0] as string)))
  );
}

export function standingsOf(needs: readonly Need[], secrets: readonly Stored[], agent: string | undefined): Standing[] {
  const taken = new Set(secrets.map(({ name }) => name));
  const freeName = namer((name) => taken.has(name));
  const statusOf = ({ disabled, agents }: Stored): Status =>
    disabled ? 'disabled' : agent !== undefined && agents.includes(agent) ? 'granted' : 'connected';
  const rank = (secret: Stored): number => ['granted', 'connected', 'disabled'].indexOf(statusOf(secret));
  const ranked = secrets.toSorted((a, b) => rank(a) - rank(b));
  const wanted = new Set(needs.flatMap(({ variables }) => variables));
  return needs.map((need) => {
    if (need.obstacle?.swappable === false)
      return { need, status: 'unswappable', secret: need.name, stored: undefined };
    // Where a host takes two keys, the secret for one does not meet the need for the other.
    const isAnothers = ({ env }: Stored): boolean =>
      !need.service &&
      need.variables.length > 0 &&
      !need.variables.some((name) => env.includes(name)) &&
      env.some((name) => wanted.has(name));
    const stored = ranked.find((secret) => meets(secret, need) && !isAnothers(secret));
    const own = stored || need.service ? [] : need.variables.filter((name) => stemOf(name) !== '');
    const namesake = own.length > 0 ? secrets.find(({ env }) => own.some((name) => env.includes(name))) : undefined;
    return {
      need,
      stored,
      namesake,
      status: stored ? statusOf(stored) : 'missing',
      secret: stored?.name ?? freeName(need.name),
    };
  });
}

/** What stops a deployment. */
export const isUnmet = ({ need, status }: Standing): boolean =>
  !need.optional && status !== 'granted' && status !== 'unswappable';

export interface Binding {
  readonly service?: string;
  readonly hosts?: string[];
  readonly slots?: Slot[];
  readonly env?: string[];
}

/** The settings of a new secret. A known service gets the catalog's hosts and slots, whatever the package says. */
export function bindingOf(need: Need): Binding {
  const { service, variables, slots } = need;
  if (service) {
    const more = variables.filter((name) => !service.env.includes(name));
    return { service: service.id, ...(more.length > 0 && { env: [...service.env, ...more] }) };
  }
  return {
    hosts: [...hostsOf(need)],
    ...(slots.length > 0 && { slots: [...slots] }),
    ...(variables.length > 0 && { env: [...variables] }),
  };
}
