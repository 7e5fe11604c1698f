import * as z from 'zod';
import { slotSchema } from '../inject/slots.ts';
import { hostSchema, methodSchema, pathSchema } from '../policy/schema.ts';

export const foreignSchema = z.enum(['refuse', 'replace', 'pass']);

const overrideSchema = z.strictObject({
  host: hostSchema.optional(),
  path: pathSchema.optional(),
  placeholderOnly: z.boolean().optional(),
  foreign: foreignSchema.optional(),
  slots: z.array(slotSchema).min(1).optional(),
});

const httpsUrl = z.url({ protocol: /^https$/ });

export const serviceSchema = z.strictObject({
  title: z.string().min(1),
  keyUrl: httpsUrl,
  /** Where the facts below were checked. */
  sources: z.array(httpsUrl).min(1),
  hosts: z.array(hostSchema).min(1),
  /** Allowed along with the service, never injected. */
  companions: z.array(hostSchema).default([]),
  /** Where services share a host. */
  paths: z.array(pathSchema).default([]),
  /** How it is usually connected, if not by a plain key. Never from a store: the operator alone says where that is. */
  kind: z.enum(['static', 'oauth2', 'google-service-account', 'github-app', 'aws']).optional(),
  oauth: z
    .strictObject({
      authorizeUrl: httpsUrl,
      tokenUrl: httpsUrl,
      deviceUrl: httpsUrl.optional(),
      authorizeParams: z.record(z.string(), z.string()).optional(),
      /** Given if the issuer signs nobody in without a scope. It is suggested, and never asked for unless named. */
      exampleScope: z.string().optional(),
    })
    .optional(),
  /** With none, a key gets the usual ones. An AWS key has none. */
  slots: z.array(slotSchema).default([]),
  env: z.array(z.string()).min(1),
  placeholderPrefix: z
    .string()
    .regex(/^[\w.:-]{0,31}[_.:-]$/)
    .optional(),
  tokenPatterns: z.array(z.string()).default([]),
  overrides: z.array(overrideSchema).default([]),
  /** Calls that would issue the caller a new credential. */
  mints: z
    .array(z.strictObject({ host: hostSchema.optional(), methods: z.array(methodSchema).optional(), path: pathSchema }))
    .default([]),
  /** A harmless call that tells a good key from a bad one. */
  check: z
    .strictObject({
      url: httpsUrl,
      method: methodSchema.optional(),
      headers: z.record(z.string(), z.string()).optional(),
      rejectedBody: z.string().optional(),
    })
    .optional(),
});

export type Service = z.infer<typeof serviceSchema> & { readonly id: string };
