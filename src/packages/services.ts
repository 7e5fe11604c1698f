import { createRequire } from 'node:module';
import { SHARED_DOMAINS } from '../catalog/catalog.ts';
import type { Service } from '../catalog/schema.ts';
import { hostPattern, matchesEndpoint } from '../policy/hosts.ts';
import type { Ask } from './model.ts';
import { stemOf } from './names.ts';
import { kindOf } from './values.ts';

/** Whose key an ask is for. `claimed` is a known service whose key the package would send somewhere else. */
export interface Identity {
  readonly service?: Service | undefined;
  readonly claimed?: Service | undefined;
}

/** Every Google API has keys of this shape, so it does not tell which. */
const SHARED_SHAPE = /^AIza/;

export function covers(patterns: readonly string[], host: string): boolean {
  const { host: name, port = 443 } = hostPattern(host);
  return patterns.some((own) => matchesEndpoint(hostPattern(own), { host: name, port: port as number }));
}

export function domainOf(host: string): { domain: string | null; domainWithoutSuffix: string | null } {
  // Loaded only now: the suffix list is large, and most packages name only known hosts.
  const { parse }: typeof import('tldts') = createRequire(import.meta.url)('tldts');
  return parse(hostPattern(host).host.replace(/^\*\./, ''), { allowPrivateDomains: true });
}

/** `mcp.linear.app` is Linear's, though the catalog does not bind it. */
function isVendors(service: Service, host: string): boolean {
  const { domain } = domainOf(host);
  if (domain === null || SHARED_DOMAINS.includes(domain)) return covers(service.hosts, host);
  return service.hosts.some((own) => domainOf(own).domain === domain);
}

/** The catalog, indexed by the ways in which packages name its services. */
export class KnownServices {
  readonly #byVariable = new Map<string, Service>();
  readonly #byStem = new Map<string, Service>();
  readonly #shapes: (readonly [RegExp, Service])[] = [];

  constructor(readonly all: readonly Service[]) {
    // Longer ids first, so that `anthropic` has the last word over `anthropic-oauth`.
    const services = all.toSorted((a, b) => b.id.length - a.id.length);
    for (const service of services) {
      for (const name of service.env) this.#byVariable.set(name, service);
      for (const name of [service.title, service.title.toLowerCase(), service.id])
        this.#byStem.set(stemOf(name), service);
      for (const pattern of service.tokenPatterns) this.#shapes.push([new RegExp(`^(?:${pattern})$`), service]);
    }
    this.#byStem.delete('');
  }

  byId(id: string): Service | undefined {
    return this.all.find((service) => service.id === id);
  }

  #byShape(text: string): Service | undefined {
    const fitting = this.#shapes.filter(([shape]) => shape.test(text)).map(([, service]) => service);
    return fitting.find(({ placeholderPrefix }) => text.startsWith(placeholderPrefix ?? '')) ?? fitting.at(-1);
  }

  /** By the key's shape, then by its variable, then by what the package calls the service. */
  named({ value, variables = [], labels = [], key = '' }: Ask): Service | undefined {
    const real = value && kindOf(value.text) === 'real' ? value.text : undefined;
    const shaped = real && !SHARED_SHAPE.test(real) ? this.#byShape(real) : undefined;
    // Slack's `app_token` beside its `bot_token`.
    const field = key.slice(key.lastIndexOf('.') + 1);
    const stems = [...variables, ...labels.flatMap((label) => [`${label} ${field}`, label])].map(stemOf);
    return (
      shaped ??
      variables.map((name) => this.#byVariable.get(name.toUpperCase())).find(Boolean) ??
      stems.map((stem) => this.#byStem.get(stem)).find(Boolean)
    );
  }

  identify(ask: Ask): Identity {
    const named = this.named(ask);
    const { hosts, value } = ask;
    if (!hosts) return { service: named };
    const serves = (service: Service): boolean => hosts.every((host) => covers(service.hosts, host));
    if (named && serves(named)) return { service: named };
    // Many vendors speak OpenAI's protocol, and their keys are kept in its variable.
    const isAnothers =
      value && kindOf(value.text) === 'real' && named?.tokenPatterns.length && this.#byShape(value.text) !== named;
    if (named && !isAnothers && !hosts.every((host) => isVendors(named, host))) return { claimed: named };
    // A service that has only some of a host's paths is not told by the host.
    const atHost = this.all.filter((service) => service.paths.length === 0 && serves(service));
    return { service: atHost.toSorted((a, b) => a.id.length - b.id.length)[0] };
  }
}
