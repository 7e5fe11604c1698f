import { z } from 'zod';

export const VALUE_MARK = '{value}';

/** Headers that frame or route a request. A secret in one would break the request or be logged by every hop. */
const RESERVED_HEADER =
  /^(host|content-(length|type|encoding)|accept-encoding|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/i;

const marksValueOnce = (text: string): boolean => text.split(VALUE_MARK).length === 2;

const fieldPath = z.string().regex(/^[^.\s]+(\.[^.\s]+)*$/, 'a field is a name, or names joined by dots');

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
]);

/** A place in a request where a secret's value may go. */
export type Slot = z.infer<typeof slotSchema>;
