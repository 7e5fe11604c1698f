import { createRequire } from 'node:module';
import { SHARED_DOMAINS } from '../catalog/catalog.ts';
import type { Service } from '../catalog/schema.ts';
import { type HostPattern, hostPattern, matchesEndpoint } from '../policy/hosts.ts';
import type { Ask } from './model.ts';
import { stemOf, wordsOf } from './names.ts';
import { kindOf } from './values.ts';

/** Whose key an ask is for. `claimed` is a known service whose key the package would send somewhere else. */
export interface Identity {
  readonly service?: Service | undefined;
  readonly claimed?: Service | undefined;
}

/** Every Google API has keys of this shape, so it does not tell which. */
const SHARED_SHAPE = /^AIza/;

/** Other vendors speak these services' protocols, and their keys are kept in these services' variables. */
const PROTOCOLS = ['openai', 'anthropic'];

/** After another word, these say nothing of whose key it is: `AZURE_OPENAI_API_KEY`, `COMMAND_LINE_TOKEN`. */
const AMBIGUOUS = [...PROTOCOLS, 'line', 'linear', 'together', 'aws'];

/** `github.com/settings` */
const keyPageOf = (url: string): string => url.toLowerCase().split('/').slice(2, 4).join('/');

const parsed = new WeakMap<readonly string[], HostPattern[]>();

export function covers(patterns: readonly string[], host: string): boolean {
  const [, name = host, port = 443] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(host) ?? [];
  if (!parsed.has(patterns)) parsed.set(patterns, patterns.map(hostPattern));
  return (parsed.get(patterns) as HostPattern[]).some((own) =>
    matchesEndpoint(own, { host: name, port: Number(port) }),
  );
}

const serves = (service: Service, hosts: readonly string[]): boolean =>
  hosts.every((host) => covers(service.hosts, host));

export function domainOf(host: string): { domain: string | null; domainWithoutSuffix: string | null } {
  // Loaded only now: the suffix list is large, and most packages name only known hosts.
  const { parse }: typeof import('tldts') = createRequire(import.meta.url)('tldts');
  return parse(hostPattern(host).host.replace(/^\*\./, ''), { allowPrivateDomains: true });
}

/** The domain of whoever answers at a host. Where customers share a domain, that is the host itself. */
export function ownerOf(host: string): string {
  const { domain } = domainOf(host);
  return domain === null || SHARED_DOMAINS.includes(domain) ? host : domain;
}

/** `mcp.linear.app` is Linear's, though the catalog does not bind it. */
const isVendors = (service: Service, host: string): boolean =>
  covers(service.hosts, host) || service.hosts.some((own) => ownerOf(own) === ownerOf(host));

/** The catalog, indexed by the ways in which packages name its services. */
export class KnownServices {
  readonly #byVariable = new Map<string, Service>();
  readonly #byStem = new Map<string, Service>();
  readonly #shapes: (readonly [RegExp, Service])[] = [];

  readonly #services: readonly Service[];

  constructor(all: readonly Service[]) {
    // Longer ids first, so that `anthropic` has the last word over `anthropic-oauth`.
    this.#services = all.toSorted((a, b) => b.id.length - a.id.length);
    for (const service of this.#services) {
      for (const name of service.env) this.#byVariable.set(name, service);
      for (const name of [service.title, service.title.toLowerCase(), service.id])
        this.#byStem.set(stemOf(name), service);
      for (const pattern of service.tokenPatterns) this.#shapes.push([new RegExp(`^(?:${pattern})$`), service]);
    }
    this.#byStem.delete('');
  }

  byId(id: string): Service | undefined {
    return this.#services.find((service) => service.id === id);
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

  /** Enough for a warning: `WORK_GITHUB_TOKEN`, a row called "GitHub issues", or a link to GitHub's page of keys. */
  #hinted({ variables = [], labels = [], whereToGet = '' }: Ask): Service | undefined {
    const words = [...variables, ...labels]
      .slice(0, 4)
      .flatMap((name) => wordsOf(name.toLowerCase()).filter((word, index) => index === 0 || !AMBIGUOUS.includes(word)));
    return (
      words.map((word) => this.#byStem.get(word)).find(Boolean) ??
      this.#services.findLast(({ keyUrl }) => whereToGet.toLowerCase().includes(keyPageOf(keyUrl)))
    );
  }

  identify(ask: Ask): Identity {
    const named = this.named(ask);
    const { hosts, value } = ask;
    if (!hosts) return { service: named };

    if (named && serves(named, hosts)) return { service: named };
    const claimed = named ?? this.#hinted(ask);
    const isAnothers =
      value && kindOf(value.text) === 'real' && PROTOCOLS.includes(claimed?.id ?? '') && !this.#byShape(value.text);

    if (claimed && !isAnothers && !hosts.every((host) => isVendors(claimed, host))) return { claimed };

    // A service that has only some of a host's paths is not told by the host.
    return { service: this.#services.findLast((service) => service.paths.length === 0 && serves(service, hosts)) };
  }
}
