import { Refusal } from '../errors.ts';
import { climbs } from '../policy/path-readings.ts';
import { type Candidate, type Credential, candidateFor } from './credential.ts';
import { AUTH_HEADERS, findOffers, liesIn, type Offer, type Watchlist } from './offers.ts';
import type { Placeholder } from './placeholders.ts';
import type { AgentRequest } from './request.ts';
import { DEFAULT_SLOTS, placeOf, type Slot, spelledPlaceOf, VALUE_MARK } from './slots.ts';

/** One secret going into one of its slots. */
export interface Edit {
  readonly credential: Credential;
  readonly slot: Slot;
  /** What it takes the place of. If that lies in another slot, it is dropped there. */
  readonly offer: Offer | undefined;
}

export type Plan =
  | { readonly kind: 'inject'; readonly edits: readonly Edit[] }
  /** A placeholder that stands for none of the credentials. */
  | { readonly kind: 'unresolved'; readonly placeholder: Placeholder }
  | { readonly kind: 'refuse'; readonly refusal: Refusal };

const PRESIGNED = /(^|&)(x-amz-signature|x-goog-signature|x-oss-signature|signature|sig)=/i;
const ANY_SERVICE_FORMAT = /^((bearer|token) )?\{value\}$/i;

/**
 * The placeholder rules: which secret goes where. No value is read here.
 * `credentials` are the agent's secrets on this host, its default first.
 */
export function planInjection(request: AgentRequest, credentials: readonly Credential[], watch: Watchlist): Plan {
  const offers = findOffers(request, watch);
  if (offers instanceof Refusal) return refuse(offers);
  if (credentials.length === 0) {
    const placeholder = offers.find((offer) => offer.placeholder)?.placeholder;
    return placeholder ? { kind: 'unresolved', placeholder } : { kind: 'inject', edits: [] };
  }
  const repeated = offers.length > 1 ? firstRepeat(offers.map(spotOf)) : undefined;
  if (repeated) return refuse(duplicateSlot(repeated));

  const candidates = credentials.map((credential) => candidateFor(credential, request.paths));
  const edits: Edit[] = [];
  // A WebSocket message has no headers to add one to.
  let carriesCredential = request.body?.format === 'message';
  for (const offer of offers) {
    if (!offer.placeholder && !isGuarded(offer, candidates)) continue;
    carriesCredential = true;
    const step = offer.placeholder ? swap(offer, offer.placeholder, candidates) : meetForeign(offer, candidates);
    if (step && 'kind' in step) return step;
    if (step) edits.push(step);
  }
  const isTrace = echoesRequest(request);
  if (!carriesCredential && !isTrace && !PRESIGNED.test(request.query ?? '')) {
    const step = addUnasked(candidates);
    if (step && 'kind' in step) return step;
    if (step) edits.push(step);
  }
  if (edits.length === 0) return { kind: 'inject', edits };
  if (isTrace) return refuse(NO_TRACE);
  if (climbs(request.paths)) return refuse(AMBIGUOUS_PATH);
  const contested = offers.length > 1 ? contestedSpot(edits, offers) : undefined;
  return contested ? refuse(duplicateSlot(contested)) : { kind: 'inject', edits };
}

export const echoesRequest = ({ methods }: AgentRequest): boolean =>
  methods.includes('TRACE') || methods.includes('TRACK');

export const isMeant = ({ credential, scope }: Candidate, placeholder: Placeholder): boolean =>
  scope !== 'outside' &&
  (placeholder.kind !== 'named' || placeholder.secret === credential.name) &&
  (placeholder.kind !== 'variable' || credential.env.includes(placeholder.variable));

function swap(offer: Offer, placeholder: Placeholder, candidates: readonly Candidate[]): Edit | Plan {
  const meant = candidates.filter((candidate) => isMeant(candidate, placeholder));
  const [first] = meant;
  if (!first) return { kind: 'unresolved', placeholder };
  const able = meant.filter((candidate) => slotFor(offer, candidate));
  const chosen = choose(able, (candidate) => declares(candidate, offer));
  return chosen ? edit(chosen, slotFor(offer, chosen) as Slot, offer) : refuse(slotNotDeclared(offer, first));
}

function meetForeign(offer: Offer, candidates: readonly Candidate[]): Edit | Plan | undefined {
  const inScope = candidates.filter(({ scope }) => scope !== 'outside');
  const chosen = choose(inScope.length > 0 ? inScope : candidates, (candidate) =>
    declares(candidate, offer),
  ) as Candidate;
  if (chosen.foreign === 'pass') return undefined;
  const slot =
    chosen.slots.find((own) => liesIn(offer, own)) ??
    (offer.in === 'message' ? undefined : chosen.slots.find(isAddable));
  const replaceable = chosen.foreign === 'replace' && chosen.scope !== 'outside' && isReplaceable(offer);
  return replaceable && slot ? edit(chosen, slot, offer) : refuse(foreignCredential(offer, chosen));
}

function addUnasked(candidates: readonly Candidate[]): Edit | Plan | undefined {
  const inScope = candidates.filter(({ scope }) => scope !== 'outside');
  const chosen = choose(inScope, ({ slots }) => slots.some(isAddable));
  const slot = chosen?.slots.find(isAddable);
  return chosen && slot && !chosen.placeholderOnly ? edit(chosen, slot, undefined) : undefined;
}

/** The narrower path decides, then the slot, then the order given. */
export function choose(
  candidates: readonly Candidate[],
  hasSlot: (candidate: Candidate) => boolean,
): Candidate | undefined {
  let [best] = candidates;
  for (const next of candidates) {
    if (!best || next === best || next.narrowness < best.narrowness) continue;
    if (next.narrowness > best.narrowness || (hasSlot(next) && !hasSlot(best))) best = next;
  }
  return best;
}

function edit({ credential, scope }: Candidate, slot: Slot, offer: Offer | undefined): Edit | Plan {
  return scope === 'inside' ? { credential, slot, offer } : refuse(AMBIGUOUS_PATH);
}

/** The slot of this secret that a placeholder leads to: the one it sits in, or else where the service wants its key. */
function slotFor(offer: Offer, { slots }: Candidate): Slot | undefined {
  if (offer.in !== 'header') {
    const own = slots.find((slot) => liesIn(offer, slot));
    return own ?? (offer.in === 'basic' && slots !== DEFAULT_SLOTS ? slots.find(isAddable) : undefined);
  }
  const isHere = (slot: Slot): boolean => liesIn(offer, slot);
  const exact = slots.find((slot) => slot.type === 'header' && isHere(slot) && sameFormat(slot.format, offer.format));
  if (exact) return exact;
  // With no slot declared, nothing says that the service would take `Bearer` in place of an unknown scheme.
  if (slots === DEFAULT_SLOTS && !ANY_SERVICE_FORMAT.test(offer.format)) return undefined;
  return slots.find(isHere) ?? (AUTH_HEADERS.has(offer.name) ? slots.find(isAddable) : undefined);
}

const sameFormat = (a: string, b: string): boolean => a === b || a.toLowerCase() === b.toLowerCase();

const declares = ({ slots }: Candidate, offer: Offer): boolean => slots.some((slot) => placeOf(slot) === offer.place);

const isAddable = ({ type }: Slot): boolean => type === 'header' || type === 'basic' || type === 'query';

/** A JSON value that is not a string has no span to replace. */
const isReplaceable = (offer: Offer): boolean => !('start' in offer) || offer.end > offer.start;

/** Whether a real credential here would change who is calling. A catalog service may accept any usual auth header. */
function isGuarded(offer: Offer, candidates: readonly Candidate[]): boolean {
  return (
    offer.place === 'header:authorization' ||
    candidates.some((candidate) => declares(candidate, offer) || candidate.credential.fromCatalog)
  );
}

/** Both halves of Basic share the one Authorization header. */
const spotOfPlace = (place: string): string => (place.startsWith('basic:') ? 'header:authorization' : place);
const spotOf = (offer: Offer): string => spotOfPlace(offer.place);

function firstRepeat(items: readonly string[]): string | undefined {
  const seen = new Set<string>();
  return items.find((item) => seen.size === seen.add(item).size);
}

/** A spot that two secrets would be written to, or that holds a credential which is passing through. */
function contestedSpot(edits: readonly Edit[], offers: readonly Offer[]): string | undefined {
  const owners = new Map<string, Credential | undefined>();
  for (const offer of offers) if (!edits.some((other) => other.offer === offer)) owners.set(spotOf(offer), undefined);
  for (const { slot, credential } of edits) {
    const spot = spotOfPlace(placeOf(slot));
    if (owners.has(spot) && owners.get(spot) !== credential) return spot;
    owners.set(spot, credential);
  }
  return undefined;
}

export const refuse = (refusal: Refusal): Plan => ({ kind: 'refuse', refusal });

const describe = (place: string): string => place.replace(':', ' ');

function duplicateSlot(place: string): Refusal {
  const message = `The request gives ${describe(place)} more than once, and servers differ on which they read.`;
  return new Refusal(400, 'duplicate_slot', message, 'Send one placeholder there.');
}

function foreignCredential(offer: Offer, { credential }: Candidate): Refusal {
  return new Refusal(
    403,
    'foreign_credential',
    `The request carries a credential of its own in ${describe(offer.place)}, on a host that secret "${credential.name}" is bound to.`,
    `Send "placeholder" there. If this service issues its own tokens, ask the operator to run: standin secret update ${credential.name} --foreign pass`,
  );
}

function slotNotDeclared(offer: Offer, { credential, slots }: Candidate): Refusal {
  const places = [...new Set(slots.map((slot) => describe(spelledPlaceOf(slot))))].join(', ');
  const spelling = offer.in === 'header' ? offer.format : offer.in === 'query' || offer.in === 'body' ? offer.name : '';
  const format = spelling && spelling !== VALUE_MARK ? ` as "${spelling}"` : '';
  return new Refusal(
    403,
    'slot_not_declared',
    `Secret "${credential.name}" may not go in ${describe(offer.place)}${format}.`,
    credential.signer
      ? 'It only signs. Give the placeholder to an AWS SDK as its access key id.'
      : `Put the placeholder in one of its slots (${places}), or ask the operator to declare this one: standin secret update ${credential.name} --help`,
  );
}

export const NO_TRACE = new Refusal(
  403,
  'trace_refused',
  'TRACE echoes the request, so it never carries a secret.',
  'Use another method.',
);

export const AMBIGUOUS_PATH = new Refusal(
  400,
  'ambiguous_path',
  'Servers could read this path in more than one way, and the way decides which secret or rule applies.',
  'Send the path without dot segments, doubled slashes or nested escapes.',
);
