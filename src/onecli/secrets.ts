import * as z from 'zod';
import { titleSchema } from '../admin/secret-settings.ts';
import { serviceOf } from '../catalog/catalog.ts';
import { type Slot, VALUE_MARK } from '../inject/slots.ts';
import { effectiveSlots } from '../inject/value-check.ts';
import { hostPattern, isWildcard } from '../policy/hosts.ts';
import type { Secret, State } from '../vault/model.ts';
import { hostOf, pathOf, unmappable } from './patterns.ts';

const text = z.string().max(1024).nullish();
const TYPE_LABELS = { anthropic: 'Anthropic', openai: 'OpenAI', generic: 'Generic' };
type SecretType = keyof typeof TYPE_LABELS;

const injectionSchema = z.strictObject({
  headerName: text,
  valueFormat: text,
  paramName: text,
  paramFormat: text,
  pathTemplate: text,
  pathRegex: text,
  pathReplacement: text,
});

export const newSecretSchema = z.strictObject({
  name: titleSchema,
  type: z.enum(['anthropic', 'openai', 'generic']),
  value: z.string().trim().min(1, 'it is empty'),
  valueSource: z
    .literal('inline', 'only an inline value is taken; for an outside store, see: standin connect --help')
    .optional(),
  hostPattern: z.string().max(1024),
  pathPattern: text,
  injectionConfig: injectionSchema.nullish(),
});

export const secretPatchSchema = newSecretSchema.omit({ type: true }).partial();

type Injection = z.infer<typeof injectionSchema>;
type Patch = z.infer<typeof secretPatchSchema>;

export function typeOf({ service }: Secret): SecretType {
  if (service === 'anthropic' || service === 'anthropic-oauth') return 'anthropic';
  return service === 'openai' ? 'openai' : 'generic';
}

/** The catalog service that has the slots for a type's value. */
export function serviceFor(type: SecretType, value: string): string | undefined {
  if (type === 'anthropic') return value.startsWith('sk-ant-oat') ? 'anthropic-oauth' : 'anthropic';
  if (type === 'generic') return undefined;
  if (!value.startsWith('{')) return 'openai';
  throw unmappable(
    'A ChatGPT sign-in cannot be stored: Standin would neither refresh it nor send its account header.',
    'Use an OpenAI API key.',
  );
}

/** The catalog also takes an API key as a Bearer token. OneCLI puts it in this header, wherever the placeholder was. */
export const ANTHROPIC_KEY_SLOTS: Slot[] = [{ type: 'header', name: 'x-api-key', format: VALUE_MARK }];

function slotOf(injection: Injection | null | undefined): Slot {
  const { headerName, valueFormat, paramName, paramFormat, pathTemplate, pathRegex, pathReplacement } = injection ?? {};
  if (pathRegex || pathReplacement)
    throw unmappable(
      'A regular expression could put the key anywhere in a path.',
      'Use pathTemplate, such as /bot{value}/.',
    );
  if (paramFormat && paramFormat !== VALUE_MARK)
    throw unmappable('A query parameter carries the value alone.', 'Make the text around it part of the value.');
  const slots: Slot[] = [];
  if (headerName) slots.push({ type: 'header', name: headerName, format: valueFormat || VALUE_MARK });
  if (paramName) slots.push({ type: 'query', key: paramName });
  if (pathTemplate) slots.push({ type: 'path', template: pathTemplate });
  if (slots[0] && slots.length === 1 && (headerName || !valueFormat)) return slots[0];
  throw unmappable(
    'A generic secret needs exactly one place to go.',
    'Give one of headerName (with valueFormat, if any), paramName and pathTemplate.',
  );
}

/** The settings that OneCLI's fields stand for. A field that is absent changes nothing. */
export function settingsFor(type: SecretType, { name, hostPattern: host, pathPattern, injectionConfig }: Patch) {
  if (type !== 'generic' && injectionConfig)
    throw unmappable(
      `A secret of type ${type} goes where that API wants it.`,
      'Leave injectionConfig out, or use type generic.',
    );
  const hosts = host === undefined ? undefined : [hostOf(host)];
  return {
    title: name,
    hosts,
    // OneCLI's agents send no placeholder, also to the hosts under a wildcard.
    placeholderOnly: hosts?.map(hostPattern).some(isWildcard) ? false : undefined,
    paths: pathPattern === undefined ? undefined : [pathOf(pathPattern) ?? []].flat(),
    slots: type === 'generic' && injectionConfig !== undefined ? [slotOf(injectionConfig)] : undefined,
  };
}

/** OneCLI's names are free text and may repeat. One that is another catalog service's would bring its settings. */
export function freeName(state: State, title: string, service: string | undefined): string {
  const stem = (title.toLowerCase().match(/[a-z\d]+/g) ?? ['secret']).join('-').slice(0, 48);
  const isFree = (name: string): boolean =>
    !state.secret.has(name) && (service !== undefined || !serviceOf(state, name));
  let name = stem;
  for (let count = 2; !isFree(name); count++) name = `${stem}-${count}`;
  return name;
}

function injectionOf([slot]: readonly Slot[]): Injection | null {
  if (slot?.type === 'header') return { headerName: slot.name, valueFormat: slot.format };
  if (slot?.type === 'query') return { paramName: slot.key, paramFormat: VALUE_MARK };
  return slot?.type === 'path' ? { pathTemplate: slot.template } : null;
}

export function secretRow(secret: Secret) {
  const type = typeOf(secret);
  return {
    id: secret.name,
    name: secret.title ?? secret.name,
    type,
    typeLabel: TYPE_LABELS[type],
    valueSource: secret.source?.kind ?? 'inline',
    opRef: null,
    hostPattern: secret.hosts.join(', '),
    pathPattern: secret.paths.join(', ') || null,
    injectionConfig: type === 'generic' ? injectionOf(effectiveSlots(secret)) : null,
    metadata: type === 'generic' ? null : { authMode: secret.service === 'anthropic-oauth' ? 'oauth' : 'api-key' },
    scope: 'project',
    createdAt: secret.versions[0]?.createdAt,
  };
}
