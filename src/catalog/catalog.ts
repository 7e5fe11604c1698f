import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { type Endpoint, type HostPattern, hostPattern, matchesName } from '../policy/hosts.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import { type Service, serviceSchema } from './schema.ts';
import sharedDomains from './shared-domains.json' with { type: 'json' };

const readJson = (path: string): unknown => JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'));

/** The known services, one JSON file each. The build puts their folder beside this code. */
export const SERVICES: ReadonlyMap<string, Service> = new Map(
  readdirSync(new URL('services', import.meta.url)).map((file) => {
    const id = basename(file, '.json');
    return [id, { id, ...serviceSchema.parse(readJson(`services/${file}`)) }];
  }),
);

/** Domains whose subdomains belong to different customers, beyond those on the Public Suffix List. */
export const SHARED_DOMAINS: readonly string[] = sharedDomains;

export const TOKEN_PATTERNS: readonly string[] = [
  ...new Set([...SERVICES.values()].flatMap((service) => service.tokenPatterns)),
];

/** The operator's own services, which the vault holds. */
export interface OwnServices {
  readonly service: ReadonlyMap<string, Service>;
}

export const serviceOf = (own: OwnServices, id: string | undefined): Service | undefined =>
  id === undefined ? undefined : (own.service.get(id) ?? SERVICES.get(id));

export const allServices = (own: OwnServices): Service[] => [...new Map([...SERVICES, ...own.service]).values()];

export interface Mint {
  readonly methods: readonly string[] | undefined;
  readonly path: PathPattern;
}

const patterns = new WeakMap<Service, HostPattern[]>();

function serves(service: Service, host: string): boolean {
  if (!patterns.has(service)) patterns.set(service, service.hosts.map(hostPattern));
  return (patterns.get(service) as HostPattern[]).some((own) => matchesName(own, host));
}

export function servicesAt(host: string): Service[] {
  return [...SERVICES.values()].filter((service) => serves(service, host));
}

/**
 * The credential-issuing calls on a host. They follow the host, so connecting it by hand does not lose them, and they
 * follow a secret's service to a host of the operator's own, such as GitHub Enterprise.
 */
export function mintsAt({ host }: Endpoint, servicesInUse: readonly Service[]): Mint[] {
  return [...new Set([...servicesAt(host), ...servicesInUse])].flatMap((service) =>
    service.mints
      .filter((mint) => !mint.host || !serves(service, host) || matchesName(hostPattern(mint.host), host))
      .map((mint) => ({ methods: mint.methods, path: new PathPattern(mint.path) })),
  );
}
