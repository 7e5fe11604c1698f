import * as z from 'zod';
import { type OwnServices, serviceOf } from '../catalog/catalog.ts';
import { foreignSchema } from '../catalog/schema.ts';
import { checkFor } from '../credentials/check.ts';
import { kindOf, sourceSchema } from '../credentials/kinds.ts';
import { invalid } from '../errors.ts';
import { slotSchema } from '../inject/slots.ts';
import { isReservedVariable } from '../launch/environment.ts';
import { hostSchema, pathSchema } from '../policy/schema.ts';
import type { SecretSettings, Source } from '../vault/model.ts';
import { checkHosts, readCa } from './secret-checks.ts';

const MAX_ITEMS = 256;

export const variableSchema = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'a variable name is letters, digits and underscores')
  .refine((name) => !isReservedVariable(name), 'this variable has another job, and cannot stand for a secret');

export const titleSchema = z.string().trim().min(1).max(255);

/** What an operator can set. A list that is given replaces the one before it, and `null` removes a setting. */
export const settingsInput = z.strictObject({
  title: titleSchema.optional(),
  hosts: z.array(hostSchema).min(1).max(MAX_ITEMS).optional(),
  paths: z.array(pathSchema).max(MAX_ITEMS).optional(),
  slots: z.array(slotSchema).max(MAX_ITEMS).optional(),
  env: z.array(variableSchema).max(MAX_ITEMS).optional(),
  placeholderOnly: z.boolean().optional(),
  foreign: foreignSchema.optional(),
  /** Limits `foreign` to one host, one path pattern, or both. */
  foreignOn: z.strictObject({ host: hostSchema.optional(), path: pathSchema.optional() }).optional(),
  cookies: z.enum(['drop', 'pass']).optional(),
  allowPrivate: z.boolean().optional(),
  upstreamCa: z.string().nullable().optional(),
  source: sourceSchema.optional(),
  checkUrl: z
    .url({ protocol: /^https$/ })
    .nullable()
    .optional(),
  maxAgeDays: z.int().min(1).nullable().optional(),
});

type SettingsInput = z.output<typeof settingsInput>;

/** A secret named after a catalog service starts from that service's settings. */
export function initialSettings(
  own: OwnServices,
  name: string,
  serviceId: string | undefined,
  source?: Source,
): SecretSettings {
  const service = serviceOf(own, (serviceId ?? name).toLowerCase());
  if (serviceId !== undefined && !service) {
    throw invalid(
      'unknown_service',
      `The catalog has no service "${serviceId}".`,
      'See them with `standin catalog`, or give --host.',
    );
  }
  const variable = `${name.toUpperCase().replace(/\W/g, '_').replace(/^\d/, '_$&')}_API_KEY`;
  return {
    service: service?.id,
    hosts: service?.hosts ?? [],
    paths: service?.paths ?? [],
    slots: service?.slots ?? [],
    env: service?.env ?? kindOf(source)?.env ?? (isReservedVariable(variable) ? [] : [variable]),
    foreign: 'refuse',
    overrides: service?.overrides ?? [],
    cookies: 'drop',
    allowPrivate: false,
  };
}

export function applySettings<Settings extends SecretSettings>(old: Settings, input: SettingsInput): Settings {
  const { foreign, foreignOn, upstreamCa, ...plain } = input;
  const given = Object.fromEntries(
    Object.entries(plain).flatMap(([name, value]) => (value === undefined ? [] : [[name, value ?? undefined]])),
  );
  // The operator's slots replace the catalog's everywhere, also on the paths where those differ.
  const overrides = old.overrides.map((override) => (input.slots ? { ...override, slots: undefined } : override));
  if (foreignOn && !foreign)
    throw invalid('invalid_input', 'foreignOn needs foreign.', 'Add --foreign pass, replace or refuse.');
  const next: Settings = {
    ...old,
    ...given,
    foreign: foreignOn ? old.foreign : (foreign ?? old.foreign),
    overrides: foreignOn ? [...overrides, { ...foreignOn, foreign }] : overrides,
    upstreamCa: upstreamCa === undefined ? old.upstreamCa : upstreamCa === null ? undefined : readCa(upstreamCa),
  };
  if (next.hosts.length === 0) {
    const fix = 'Add --host api.example.com, or name a service that `standin catalog` lists.';
    throw invalid('host_required', 'A secret that is not in the catalog needs a host.', fix);
  }
  checkHosts(next.hosts);
  if (kindOf(next.source)?.signer && (next.slots.length > 0 || next.checkUrl !== undefined)) {
    const message = `A secret of kind ${next.source?.kind} only signs, and has no slots or check URL.`;
    throw invalid('invalid_input', message, 'Leave those flags out.');
  }
  if (next.checkUrl !== undefined && !checkFor(next, undefined)) {
    throw invalid(
      'invalid_input',
      "The check URL is not on one of the secret's hosts.",
      'Choose one that is, or remove it with --no-check-url.',
    );
  }
  return next;
}
