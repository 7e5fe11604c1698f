import { placeOf, type Slot } from '../inject/slots.ts';
import { isReservedVariable } from '../launch/environment.ts';
import { hostPattern, isLoopbackName } from '../policy/hosts.ts';
import { isTemplate } from './addresses.ts';
import type { Ask } from './model.ts';
import { AWS_KEY, NOT_HTTP, namesCredential, type Obstacle, stemOf, wordsOf } from './names.ts';
import { domainOf, type Identity, type KnownServices, ownerOf } from './services.ts';
import { foldersAbove } from './source/text-file.ts';
import { kindOf } from './values.ts';

/** One credential, from all the places that ask for it. */
export interface Need extends Identity {
  /** What its secret would be called. */
  readonly name: string;
  /** Those that the package names, which may be none. */
  readonly namedHosts: readonly string[];
  readonly variables: readonly string[];
  readonly slots: readonly Slot[];
  readonly scopes: readonly string[];
  readonly oauth: boolean;
  readonly optional: boolean;
  readonly obstacle: Obstacle | undefined;
  readonly asks: readonly Ask[];
}

const GUESSED = 'Its host is a guess, from the URLs near it.';

const unique = <Item>(items: readonly Item[]): Item[] => [...new Set(items)];

export const hostsOf = ({ namedHosts, service }: Need): readonly string[] =>
  namedHosts.length > 0 ? namedHosts : (service?.hosts ?? []);

/** Why the package alone does not give enough to bind a secret, or is not to be believed. */
export function blockerOf(need: Need): string | undefined {
  const hosts = hostsOf(need);
  if (need.claimed)
    return `The package asks for the ${need.claimed.title} key on ${hosts.join(', ')}, which is not known to be ${need.claimed.title}'s.`;
  if (need.obstacle) return need.obstacle.reason;
  if (hosts.length === 0) return 'No host is known for it.';
  return need.namedHosts.some(isTemplate) ? 'Its host is a pattern or has a blank to fill in.' : undefined;
}

/** The ways in which a README's row and a config's value can be seen to mean one credential, surest first. */
const handlesOf = ({ variables = [], labels = [], hosts = [] }: Ask): string[] =>
  [...variables, ...hosts, ...variables.map(stemOf), ...labels.map(stemOf)].filter(Boolean);

/** Gives each config value what its package's README says of it. A row that joins none stands alone. */
function joinRows(asks: readonly Ask[], known: KnownServices): Ask[] {
  const rows = new Map<string, Ask>();
  for (const row of asks.filter(({ key }) => key === undefined).reverse())
    for (const handle of handlesOf(row)) rows.set(`${row.spot.file.folder}\0${handle}`, row);
  const joined = new Set<Ask>();
  const rowFor = (ask: Ask): Ask | undefined => {
    const handles = handlesOf(ask);
    const named = known.named({ ...ask, labels: [] });
    return foldersAbove(ask.spot.file.folder)
      .flatMap((folder) => handles.flatMap((handle) => rows.get(`${folder}\0${handle}`) ?? []))
      .find((row) => {
        const elsewhere = ask.hosts && row.hosts && !ask.hosts.every((host) => row.hosts?.includes(host));
        // A server's row does not speak for another service's key that the server also takes.
        return (
          row !== ask &&
          !elsewhere &&
          (!named || known.named(row) === named || row.variables?.[0] === ask.variables?.[0])
        );
      });
  };
  const filled = asks.map((ask) => {
    const row = rows.size > 0 && !joined.has(ask) && ask.obstacle?.swappable !== false ? rowFor(ask) : undefined;
    if (!row) return ask;
    joined.add(row);
    return {
      ...ask,
      variables: ask.variables?.length ? ask.variables : row.variables,
      labels: [...(ask.labels ?? []), ...(row.labels ?? [])],
      note: ask.note ?? row.note,
      hosts: row.hosts ?? ask.hosts,
      slot: ask.slot ?? row.slot,
      oauth: ask.oauth || row.oauth,
      scopes: ask.scopes?.length ? ask.scopes : row.scopes,
      whereToGet: ask.whereToGet ?? row.whereToGet,
      optional: ask.key === 'url' || !ask.value ? row.optional : ask.optional || row.optional,
    };
  });
  return filled.filter((_, index) => !joined.has(asks[index] as Ask));
}

/** A variable that is set in one file goes where another file sends it, if they all send it to one place. */
function followVariables(asks: readonly Ask[], known: KnownServices): Ask[] {
  const senders = new Map<string | undefined, Ask | null>();
  const guesses = new Map(
    asks
      .filter(({ key = '', likelyHosts }) => likelyHosts && stemOf(key) !== '')
      .map(({ key, likelyHosts }) => [key, likelyHosts]),
  );
  for (const ask of asks) {
    const [name] = ask.variables ?? [];
    if (!name || !ask.hosts || (ask.key === name && stemOf(name) === '')) continue;
    const earlier = senders.get(name);
    senders.set(name, earlier === undefined || `${earlier?.hosts}` === `${ask.hosts}` ? ask : null);
  }
  return asks.map((ask) => {
    if (ask.hosts || known.named(ask)) return ask;
    // Each server has an `API_KEY` of its own.
    const isOwn = ask.labels?.length && stemOf(ask.variables?.[0] ?? '') === '';
    const found = isOwn ? undefined : senders.get(ask.variables?.[0]);
    // A real key is never moved on a guess, nor on the word of a package that is installed beside it.
    const isReal = kindOf(ask.value?.text ?? '') === 'real';
    const sender = isReal && found?.origin !== ask.origin ? undefined : found;
    const mayGuess = !isReal && ask.obstacle?.swappable !== false && ask.obstacle !== AWS_KEY;
    const guess = mayGuess ? (ask.likelyHosts ?? guesses.get(ask.variables?.[0])) : undefined;
    if (!sender) return guess ? { ...ask, hosts: guess, note: GUESSED } : ask;
    return { ...ask, hosts: sender.hosts, slot: sender.slot, obstacle: ask.obstacle ?? sender.obstacle };
  });
}

/** Two keys are never taken for one: a secret would then be bound to the hosts of both. */
function groupKey(
  { variables: [variable] = [], hosts, slot, labels, key, obstacle }: Ask,
  { service }: Identity,
): string {
  if (service) return service.id;
  if (!variable || stemOf(variable) === '')
    return JSON.stringify([hosts ?? [labels?.[0], key], slot && placeOf(slot), obstacle]);
  return JSON.stringify([variable, hosts?.map((host) => ownerOf(host)), obstacle]);
}

function nameFor(
  { variables = [], labels = [], hosts = [], key = '', obstacle }: Ask,
  { service, claimed }: Identity,
): string {
  if (service) return service.id;
  const site = hosts[0] && (claimed ? hosts[0] : domainOf(hosts[0]).domainWithoutSuffix);
  const variable = variables.find((name) => stemOf(name) !== '');
  const field =
    obstacle && !variable
      ? (key.includes('.') ? key : `${labels[0] ?? ''}.${key}`).replace(
          /^.*?([^.]+)(?:\.settings|\.auth)?\.([^.]+)$/,
          '$1 $2',
        )
      : '';
  const words = [
    claimed && site,
    field,
    variable && (obstacle ? variable : stemOf(variable)),
    // A heading can be a whole sentence.
    labels.find((label) => wordsOf(label).length <= 3)?.toLowerCase(),
    site,
    hosts[0],
    key,
  ]
    .map((text) => wordsOf(text || '').filter((word) => /^\w+$/.test(word)))
    .find((own) => own.length > 0);
  return words ? unique(words).join('-').slice(0, 48) : 'key';
}

/** Hands out names that are not taken: `acme`, then `acme-2`. */
export function namer(isTaken: (name: string) => boolean): (wanted: string) => string {
  const given = new Set<string>();
  const counts = new Map<string, number>();
  return (wanted) => {
    let [name, count] = [wanted, counts.get(wanted) ?? 1];
    while (given.has(name) || isTaken(name)) name = `${wanted}-${++count}`;
    counts.set(wanted, count);
    given.add(name);
    return name;
  };
}

function identityOf(ask: Ask, known: KnownServices): Identity {
  if (ask.obstacle === AWS_KEY) return { service: known.byId('aws') };
  // A server called `exa` may be started with a registry's key. A real key must not be bound on such a hint.
  const hasOwnName = ask.key?.startsWith('-') || stemOf(ask.variables?.[0] ?? '') !== '';
  const hinted = hasOwnName && !ask.hosts && kindOf(ask.value?.text ?? '') === 'real';
  const identity = known.identify(hinted ? { ...ask, labels: [] } : ask);
  if (!ask.obstacle) return identity;
  // A service's signing secret or client secret is not the key that the catalog describes.
  return ask.obstacle === NOT_HTTP && !isLocal(ask) ? { claimed: identity.claimed } : {};
}

/** Where, and under which names, some asks would have one secret go. */
export function reachOf(asks: readonly Ask[]): Pick<Need, 'namedHosts' | 'variables' | 'slots'> {
  const obstacle = asks[0]?.obstacle;
  const neverSent = obstacle?.swappable === false && obstacle !== NOT_HTTP;
  const slots = new Map(
    asks.flatMap(({ slot }) => (slot ? [[JSON.stringify(slot).toLowerCase(), slot] as const] : [])),
  );
  return {
    namedHosts: neverSent ? [] : unique(asks.flatMap(({ hosts }) => hosts ?? [])),
    variables: unique(asks.flatMap(({ variables }) => variables?.[0] ?? [])).filter(isUsableVariable),
    slots: [...slots.values()],
  };
}

export function needsOf(found: readonly Ask[], known: KnownServices): Need[] {
  const groups = new Map<string, { identity: Identity; asks: Ask[] }>();
  for (const ask of followVariables(joinRows(found, known), known)) {
    const own = identityOf(ask, known);
    const key = groupKey(ask, own);
    if (!groups.get(key)?.asks.push(ask)) groups.set(key, { identity: own, asks: [ask] });
  }
  // A secret that is named after a service takes that service's settings.
  const freeName = namer((name) => known.byId(name) !== undefined);
  return Array.from(groups.values(), ({ identity, asks }): Need => {
    const first = asks[0] as Ask;
    const name = nameFor(first, identity);
    return {
      ...identity,
      name: identity.service
        ? name
        : freeName(known.byId(name) ? `${name}-${first.hosts?.[0]?.match(/\w+/)?.[0] ?? 'key'}` : name),
      ...reachOf(asks),
      scopes: unique(asks.flatMap(({ scopes }) => scopes ?? [])),
      oauth: identity.service ? identity.service.oauth !== undefined : asks.some(({ oauth }) => oauth),
      optional: asks.every(({ optional }) => optional),
      obstacle: first.obstacle,
      asks,
    };
  });
}

/**
 * `standin env` sets a secret's variables in the operator's shell. Were one `BASH_ENV` or `PYTHONPATH`, its placeholder
 * would be the name of a file to run, which the package could ship.
 */
const isUsableVariable = (name: string): boolean =>
  /^[A-Za-z_]\w{0,127}$/.test(name) && namesCredential(name) && !isReservedVariable(name);

const isLocal = ({ hosts = [] }: Ask): boolean => hosts.every((host) => isLoopbackName(hostPattern(host).host));
