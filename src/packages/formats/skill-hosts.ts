import { servicesAt } from '../../catalog/catalog.ts';
import { destinationOf, isForPeople, isTemplate } from '../addresses.ts';
import { stemOf, wordsOf } from '../names.ts';
import { domainOf, ownerOf } from '../services.ts';
import type { TextFile } from '../source/text-file.ts';

export const URL_IN_TEXT = /(?:https|wss):\/\/[\w.${}<>:-]{3,256}(?:\/[^\s"'`)]{0,512})?/g;

const API_SHAPE = /^wss:|^https:\/\/(mcp\.|[^/]*apis?[.-]|[^/]*\/(api(\/|$)|v\d|graphql|rest\/|mcp\/?$))/;
/** What stands before the URL that all of a skill's calls start from: `Base URL:`, `ACME_API = "`. */
const BASE =
  /(base[ _-]?(url|uri)|api[ _-]?(base|url|host|root|server)|endpoint|_url(?=:-)|_host|(_api|_base|\b(api|base))(?= ?=))s?\W{0,16}(default\W{0,4}|bash\s{1,8}|text\s{1,8})?$/i;
/** What stands before one call, in a manual or in code. */
const CALL =
  /(\b(GET|POST|PUT|PATCH|DELETE)|(?<!(HOOK|CALLBACK|REDIRECT|DOCS|IMAGE|REPO))_URL = |(fetch|Request|urlopen|\.(get|post|put|patch|delete))\(\s{0,32}f?)\W{0,4}$/;
const PAGE = /\/(docs?|documentation|reference|settings|dashboard|pricing)\b|\.(md|html?|png|jpe?g|svg|sh|zip|gz)$/;
const MADE_UP =
  /(^|[.-])(example|my-?(app|service|api|server|site|domain))[.-]|^(raw\.githubusercontent|github|api)\.com$/;

const MAX_HOSTS = 200;
const MAX_GUESSED = 4;

/** The API hosts of one registrable domain. */
interface Site {
  /** `acme`, of `api.acme.co.uk`. */
  readonly name: string;
  readonly hosts: string[];
  /** The longer parts of its hosts' names. */
  readonly labels: string[];
  inCatalog: boolean;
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
function sitesLike(variable: string, sites: readonly Site[]): Site[] {
  const [stem, [first]] = [stemOf(variable), wordsOf(variable)];
  const start = stem.slice(0, 4);
  // A known service's URL is in too many examples to claim a key that is only somewhat like its name.
  const isSimilar = ({ name, labels, inCatalog }: Site): boolean =>
    !inCatalog &&
    start.length === 4 &&
    (name.startsWith(start) || labels.some((label) => stem.includes(label) || label.startsWith(stem)));
  return stem === '' ? [] : sites.filter((site) => site.name === stem || site.name === first || isSimilar(site));
}

function sitesIn(files: readonly TextFile[]): Site[] {
  const sites = new Map<string, Site>();
  for (const [host, weight] of [...weightsIn(files)].sort((a, b) => b[1] - a[1])) {
    const name = domainOf(host).domainWithoutSuffix?.replaceAll('-', '') ?? '';
    const site = sites.get(ownerOf(host)) ?? { name, hosts: [], labels: [], inCatalog: false, weight: 0 };
    sites.set(ownerOf(host), site);
    site.weight += weight;
    if (site.hosts.length === MAX_GUESSED) continue;
    site.hosts.push(host);
    site.labels.push(...(host.replaceAll('-', '').match(/\b(?!googleapis)\w{4,}(?=\.)/g) ?? []));
    site.inCatalog ||= servicesAt(host).length > 0;
  }
  return [...sites.values()].sort((a, b) => b.weight - a.weight);
}

export interface Guess {
  /** For each variable, the hosts whose names are like its own, if there are any. */
  readonly alike: ReadonlyMap<string, readonly string[]>;
  /** The hosts of the site that the skill calls most, among those that no variable is named after. */
  readonly rest: readonly string[] | undefined;
}

/** Skills declare no hosts. This guesses them from the URLs in a skill's files, and the guess is shown as one. */
export function guessHosts(files: readonly TextFile[], variables: readonly string[]): Guess {
  const sites = sitesIn(files);
  const unclaimed = new Set(sites.filter(({ inCatalog }) => !inCatalog));
  const alike = new Map<string, string[]>();
  for (const variable of variables) {
    const own = sitesLike(variable, sites);
    for (const site of own) unclaimed.delete(site);
    if (own.length > 0)
      alike.set(
        variable,
        own
          .slice(0, MAX_GUESSED)
          .flatMap(({ hosts }) => hosts)
          .slice(0, MAX_GUESSED),
      );
  }
  const [best, next] = unclaimed;
  return { alike, rest: best && best.weight > (next?.weight ?? 0) ? best.hosts : undefined };
}
