import { Refusal } from '../errors.ts';
import { MAX_JSON_DEPTH } from '../policy/json-outline.ts';
import { percentDecode } from '../redact/escapes.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { MIN_SECRET_BYTES } from '../redact/spellings.ts';
import { ALGORITHM, keyIdIn } from './aws/claim.ts';
import type { Credential } from './credential.ts';
import { type Field, formFields, jsonFields } from './fields.ts';
import { type Placeholder, parsePlaceholder } from './placeholders.ts';
import { type AgentRequest, isHeader } from './request.ts';
import { API_KEY_HEADERS, aroundValue, type Slot, spelledPlaceOf, VALUE_MARK } from './slots.ts';

type FieldPart = 'query' | 'body' | 'message';

/** Something a request carries in a slot or an auth header: a placeholder, or else a credential of its own. */
export type Offer = { readonly place: string; readonly placeholder: Placeholder | undefined } & (
  | { readonly in: 'header'; readonly index: number; readonly name: string; readonly format: string }
  | { readonly in: 'basic'; readonly index: number; readonly name: string; readonly otherHalf: ByteString }
  | { readonly in: FieldPart; readonly name: string; readonly start: number; readonly end: number }
  | { readonly in: 'path'; readonly start: number; readonly end: number }
);

/** A field in another letter case may be a credential to one server, so it is seen, and content to another, so it is never filled. */
export function liesIn(offer: Offer, slot: Slot): boolean {
  if (offer.in === 'header') return slot.type === 'header' && isHeader(slot.name, offer.name);
  return spelledPlaceOf(slot) === ('start' in offer && 'name' in offer ? `${offer.in}:${offer.name}` : offer.place);
}

export const AUTH_HEADERS: ReadonlySet<string> = new Set([
  'authorization',
  ...API_KEY_HEADERS.map((name) => name.toLowerCase()),
]);

/** What services tell clients to send as the password when the key is the user name. */
const FILLER_PASSWORDS = new Set(['x-oauth-basic', 'api_token']);

interface WatchedHeader {
  readonly name: string;
  readonly place: string;
  /** Those that slots give it, each with the text before the value, in lower case, and the text after. */
  readonly formats: { readonly format: string; readonly before: string; readonly after: string }[];
}

const watchedHeader = (name: string): WatchedHeader => ({ name, place: `header:${name}`, formats: [] });

/** The places to look in, on one host: the auth headers, and the slots of the agent's secrets there. */
export class Watchlist {
  readonly headers: WatchedHeader[] = [...AUTH_HEADERS].map(watchedHeader);
  readonly queryKeys = new Set<string>();
  readonly pathTemplates = new Set<string>();
  readonly bodyFields = new Set<string>();
  readonly messageFields = new Set<string>();

  constructor(credentials: readonly Credential[]) {
    for (const slot of credentials.flatMap(({ slots, byPath }) => [
      ...slots,
      ...byPath.flatMap((more) => more.slots ?? []),
    ])) {
      if (slot.type === 'header') this.#watchHeader(slot.name.toLowerCase(), slot.format);
      else if (slot.type === 'query') this.queryKeys.add(slot.key.toLowerCase());
      else if (slot.type === 'path') this.pathTemplates.add(slot.template);
      else if (slot.type === 'body') this.bodyFields.add(slot.field.toLowerCase());
      else if (slot.type === 'message') this.messageFields.add(slot.field.toLowerCase());
    }
  }

  header(sent: string): WatchedHeader | undefined {
    return this.headers.find(({ name }) => isHeader(sent, name));
  }

  #watchHeader(name: string, format: string): void {
    if (!this.header(name)) this.headers.push(watchedHeader(name));
    const { formats } = this.header(name) as WatchedHeader;
    const [before, after] = aroundValue(format);
    if (!formats.some((known) => known.format === format))
      formats.push({ format, before: before.toLowerCase(), after });
  }
}

export function findOffers(request: AgentRequest, watch: Watchlist): Offer[] | Refusal {
  const offers: Offer[] = [];
  const { headers, query, body } = request;
  if (body?.format === 'message') {
    addFields(offers, 'message', jsonFields(body.text, watch.messageFields) ?? []);
    return offers;
  }
  for (let index = 0; index < headers.length; index += 2) {
    const watched = watch.header(headers[index] as string);
    const offer = watched && headerOffer(watched, headers[index + 1] as string, index);
    if (offer) offers.push(offer);
  }
  if (query !== undefined && watch.queryKeys.size > 0) addFields(offers, 'query', formFields(query, watch.queryKeys));
  for (const template of watch.pathTemplates) {
    const offer = pathOffer(request.path, template);
    if (offer) offers.push(offer);
    else if (request.paths.some((reading) => pathOffer(reading, template))) return DISGUISED_PATH_SLOT;
  }
  if (body?.text) {
    const fields = (body.format === 'json' ? jsonFields : formFields)(body.text, watch.bodyFields);
    if (!fields) return NOT_JSON;
    addFields(offers, 'body', fields);
  }
  return offers;
}

function addFields(offers: Offer[], part: FieldPart, fields: readonly Field[]): void {
  const places = new Set<string>();
  for (const { name, value, start, end } of fields) {
    if (value === '') continue;
    const place = `${part}:${name.toLowerCase()}`;
    const placeholder = value === undefined ? undefined : parsePlaceholder(value);
    offers.push({ in: part, place, placeholder, name, start, end });
    // One repeat has the request refused. A body can hold a million.
    if (places.size === places.add(place).size) return;
  }
}

function headerOffer({ name, place, formats }: WatchedHeader, value: ByteString, index: number): Offer | undefined {
  const offer = (format: string, placeholder: Placeholder | undefined): Offer => ({
    in: 'header',
    place,
    placeholder,
    index,
    name,
    format,
  });
  for (const { format, before, after } of formats) {
    if (!isHeader(value.slice(0, before.length), before) || !value.endsWith(after)) continue;
    const placeholder = parsePlaceholder(value.slice(before.length, value.length - after.length));
    if (placeholder) return offer(format, placeholder);
  }
  // What an SDK sends when its key is the empty string.
  if (/^(bearer|token)?$/i.test(value)) return undefined;
  if (value.startsWith('AWS4-')) return offer(`${ALGORITHM} ${VALUE_MARK}`, parsePlaceholder(keyIdIn(value) ?? ''));
  const [, scheme, token = ''] = /^(?:([\w-]+)[ \t]+)?(\S+)$/.exec(value) ?? [];
  const placeholder = parsePlaceholder(token);
  const isBasic = !placeholder && name === 'authorization' && scheme?.toLowerCase() === 'basic';
  const half = isBasic ? basicOffer(token, index) : undefined;
  return half ?? offer(scheme === undefined ? VALUE_MARK : `${scheme} ${VALUE_MARK}`, placeholder);
}

/** For the half that holds a placeholder; none if the pair is somebody's own credential. */
function basicOffer(encoded: string, index: number): Offer | undefined {
  const [, user = '', password = ''] = /^([^:]*):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString('latin1')) ?? [];
  const offer = (half: string, placeholder: Placeholder, otherHalf: string): Offer => ({
    in: 'basic',
    place: `basic:${half}`,
    placeholder,
    index,
    name: 'authorization',
    otherHalf,
  });
  const inPassword = parsePlaceholder(password);
  if (inPassword) return offer('password', inPassword, user);
  // With a real password beside it, the server would act as that password's owner and log our key as a user name.
  const inUser =
    password.length < MIN_SECRET_BYTES || FILLER_PASSWORDS.has(password) ? parsePlaceholder(user) : undefined;
  return inUser && offer('user', inUser, password);
}

/** Anchored at the start of the path, and one segment at most. */
function pathOffer(path: ByteString, template: string): Offer | undefined {
  const [before, after] = aroundValue(template);
  if (!path.startsWith(before)) return undefined;
  const start = before.length;
  const slash = path.indexOf('/', start);
  const segmentEnd = slash < 0 ? path.length : slash;
  const end = segmentEnd - (after.split('/')[0] as string).length;
  if (end <= start || !`${path}/`.startsWith(after, end)) return undefined;
  const placeholder = parsePlaceholder(percentDecode(path.slice(start, end)));
  return { in: 'path', place: `path:${template}`, placeholder, start, end };
}

const DISGUISED_PATH_SLOT = new Refusal(
  400,
  'ambiguous_path',
  'This host takes its key in the path, and the server could read this path as holding one.',
  'Send the path without dot segments, doubled slashes or needless escapes.',
);

const NOT_JSON = new Refusal(
  400,
  'malformed_body',
  'This host takes its key in a body field, and the body is not the JSON that its Content-Type says.',
  `Send valid JSON, nested at most ${MAX_JSON_DEPTH} deep.`,
);
