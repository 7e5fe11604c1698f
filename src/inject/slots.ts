import * as z from 'zod';

export const VALUE_MARK = '{value}';

/** Headers that frame or route a request. A secret in one would break the request or be logged by every hop. */
const RESERVED_HEADER =
  /^(host|content-(length|type|encoding)|accept-encoding|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/i;

const marksValueOnce = (text: string): boolean => text.split(VALUE_MARK).length === 2;

const fieldPath = z
  .string()
  .regex(/^(?=[!-~]{1,256}$)[^.]+(\.[^.]+)*$/, 'a field is an ASCII name, or names joined by dots');

export const slotSchema = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('header'),
    name: z
      .string()
      .regex(/^[\w!#$%&'*+.^`|~-]{1,128}$/, 'not a valid header name')
      .refine((name) => !RESERVED_HEADER.test(name), 'this header cannot carry a secret'),
    format: z
      .string()
      .regex(/^[ -~]{1,256}$/, 'a header format is printable ASCII on one line')
      .refine(marksValueOnce, `a header format holds ${VALUE_MARK} exactly once`),
  }),
  z.strictObject({
    type: z.literal('basic'),
    half: z.enum(['user', 'password']),
    /** The other half, for when Standin writes the whole header. */
    other: z
      .string()
      .regex(/^[ -9;-~]{0,256}$/, 'must be printable ASCII without a colon')
      .optional(),
  }),
  z.strictObject({
    type: z.literal('query'),
    key: z.string().regex(/^[!-~]{1,128}$/, 'a query key is printable ASCII without spaces'),
  }),
  z.strictObject({
    type: z.literal('path'),
    template: z
      .string()
      .regex(/^\/[!-"$->@-~]{1,256}$/, 'a path slot starts with / and has no spaces, ? or #')
      .refine(marksValueOnce, `a path slot holds ${VALUE_MARK} exactly once`),
  }),
  z.strictObject({ type: z.literal('body'), field: fieldPath }),
  /** A field of a WebSocket message that is JSON text. */
  z.strictObject({ type: z.literal('message'), field: fieldPath }),
]);

/** A place in a request where a secret's value may go. */
export type Slot = z.infer<typeof slotSchema>;

const places = new WeakMap<Slot, string>();

/** The same for a slot and for what a request carries there. Servers ignore the case of most names, so this does too. */
export function placeOf(slot: Slot): string {
  let place = places.get(slot);
  if (place === undefined) {
    place = namePlace(slot);
    places.set(slot, place);
  }
  return place;
}

function namePlace(slot: Slot): string {
  switch (slot.type) {
    case 'header':
      return `header:${slot.name.toLowerCase()}`;
    case 'basic':
      return `basic:${slot.half}`;
    case 'query':
      return `query:${slot.key.toLowerCase()}`;
    case 'path':
      return `path:${slot.template}`;
    case 'body':
    case 'message':
      return `${slot.type}:${slot.field.toLowerCase()}`;
  }
}

/** The same, with a field's name as it was declared. */
export function spelledPlaceOf(slot: Slot): string {
  return slot.type === 'query' ? `query:${slot.key}` : slot.type === 'body' ? `body:${slot.field}` : placeOf(slot);
}

/** The text before and after the value in a header format or path template. */
export function aroundValue(format: string): [before: string, after: string] {
  const at = format.indexOf(VALUE_MARK);
  return [format.slice(0, at), format.slice(at + VALUE_MARK.length)];
}

/** Headers that carry nothing but an API key, so no API stores or forwards them as content. */
export const API_KEY_HEADERS = [
  'X-Api-Key',
  'Api-Key',
  'ApiKey',
  'X-Goog-Api-Key',
  'X-Api-Token',
  'X-Auth-Token',
  'Private-Token',
];

/** The slots of a secret that declares none. */
export const DEFAULT_SLOTS: readonly Slot[] = [
  { type: 'header', name: 'Authorization', format: `Bearer ${VALUE_MARK}` },
  { type: 'header', name: 'Authorization', format: `token ${VALUE_MARK}` },
  { type: 'basic', half: 'password' },
  ...API_KEY_HEADERS.map((name): Slot => ({ type: 'header', name, format: VALUE_MARK })),
];
