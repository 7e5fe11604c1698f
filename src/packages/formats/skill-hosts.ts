import { servicesAt } from '../../catalog/catalog.ts';
import { destinationOf, isForPeople, isTemplate } from '../addresses.ts';
import { stemOf, wordsOf } from '../names.ts';
import { domainOf } from '../services.ts';
import type { TextFile } from '../source/text-file.ts';

export const URL_IN_TEXT = /(?:https|wss):\/\/[\w.${}<>:-]{3,256}(?:\/[^\s"'`)]{0,512})?/g;

const API_SHAPE = /^wss:|^https:\/\/(mcp\.|[^/]*apis?[.-]|[^/]*\/(api(\/|$)|v\d|graphql|rest\/|mcp$))/;
/** What stands before the URL that all of a skill's calls start from: `Base URL:`, `ACME_API = "`. */
const BASE =
  /(base[ _-]?(url|uri)|api[ _-]?(base|url|host|root|server)|endpoint|_(url|host)(?=:-)|(_api|_base|\b(api|base))(?= ?=))s?\W{0,16}(bash|text)?\s{0,8}$/i;
/** What stands before one call, in a manual or in code. */
const CALL =
  /(\b(GET|POST|PUT|PATCH|DELETE)|(fetch|Request|urlopen|\.(get|post|put|patch|delete))\(\s{0,32}f?)\W{0,4}$/;
const PAGE = /\/(docs?|documentation|reference|settings|dashboard|pricing)\b|\.(md|html?|png|jpe?g|svg|sh|zip|gz)$/;
const MADE_UP = /(^|[.-])(example|my-?(app|service|api|server|site|domain))[.-]|^(raw\.githubusercontent|github)\.com$/;

const MAX_HOSTS = 200;
const MAX_GUESSED = 4;

/** The API hosts of one registrable domain. */
interface Site {
  /** `acme`, of `api.acme.co.uk`. */
  readonly name: string;
  readonly hosts: string[];
  /** How much says that the skill calls it. */
  weight: number;
}

function weightsIn(files: readonly TextFile[]): Map<string, number> {
  const weights = new Map<string, number>();
  for (const { text } of files)
    for (const { 0: url, index } of text.matchAll(URL_IN_TEXT)) {
      const before = text.slice(Math.max(0, index - 48), index);
      const isBase = BASE.test(before);
      const weight = (isBase ? 10 : 0) + Number(API_SHAPE.test(url)) + Number(CALL.test(before));
      if (weight === 0 || PAGE.test(url)) continue;
      // The brace closes a shell's `${ACME_URL:-https://…}`.
      const [host] = destinationOf(url.replace(/^([^{]*)\}.*|[.:>]$/, '$1')).hosts ?? [];
      if (!host || isTemplate(host) || MADE_UP.test(host)) continue;
      if (isForPeople(host) && !(isBase && /\/v\d/.test(url))) continue;
      if (weights.has(host) || weights.size < MAX_HOSTS) weights.set(host, (weights.get(host) ?? 0) + weight);
    }
  return weights;
}

/** `LUMAAI_API_KEY` is for `lumalabs.ai`, and `GOOGLE_PLACES_KEY` for `places.googleapis.com`. */
function resembles(variable: string, { name, hosts }: Site): boolean {
  const [stem, [first = '']] = [stemOf(variable), wordsOf(variable)];
  if (stem === '') return false;
  if (name === stem || name === first) return true;
  // A known service's URL is in too many examples to claim a key that is only somewhat like its name.
  if (hosts.some((host) => servicesAt(host).length > 0)) return false;
  const labels = hosts.flatMap((host) => host.replaceAll('-', '').split('.').slice(0, -1));
  return (
    (stem.length >= 4 && name.startsWith(stem.slice(0, 4))) ||
    labels.some(
      (label) => label.length >= 4 && label !== 'googleapis' && (stem.includes(label) || label.startsWith(stem)),
    )
  );
}

/** Skills declare no hosts. This guesses them from the URLs in a skill's files, and the guess is shown as one. */
export class SkillHosts {
  /** The weightiest first. */
  readonly #sites: readonly Site[];
  readonly #unclaimed: Site | undefined;

  /** `variables` are all the skill's credentials. */
  constructor(files: readonly TextFile[], variables: readonly string[]) {
    const sites = new Map<string, Site>();
    for (const [host, weight] of [...weightsIn(files)].sort((a, b) => b[1] - a[1])) {
      const { domain, domainWithoutSuffix } = domainOf(host);
      const site = sites.get(domain ?? host) ?? {
        name: (domainWithoutSuffix ?? '').replaceAll('-', ''),
        hosts: [],
        weight: 0,
      };
      if (site.hosts.length < MAX_GUESSED) site.hosts.push(host);
      site.weight += weight;
      sites.set(domain ?? host, site);
    }
    this.#sites = [...sites.values()].sort((a, b) => b.weight - a.weight);
    const [best, next] = this.#sites.filter(
      (site) =>
        site.hosts.every((host) => servicesAt(host).length === 0) && !variables.some((own) => resembles(own, site)),
    );
    this.#unclaimed = best && best.weight > (next?.weight ?? 0) ? best : undefined;
  }

  /** The hosts whose names are like the variable's. */
  like(variable: string): string[] {
    return this.#sites.flatMap((site) => (resembles(variable, site) ? site.hosts : [])).slice(0, MAX_GUESSED);
  }

  /** Those of the site that the skill calls most, of the sites that no variable is named after. */
  get rest(): string[] {
    return this.#unclaimed?.hosts ?? [];
  }
}
