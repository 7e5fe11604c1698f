import { byName, find } from '../../admin/operation.ts';
import { widenings } from '../../admin/widenings.ts';
import type { Secret } from '../../vault/model.ts';
import { unmappable } from '../patterns.ts';
import {
  ANTHROPIC_KEY_SLOTS,
  freeName,
  newSecretSchema,
  secretPatchSchema,
  secretRow,
  serviceFor,
  settingsFor,
  typeOf,
} from '../secrets.ts';
import { type Asked, type Endpoints, NO_CONTENT, ok, SUCCESS } from './endpoint.ts';

/** A name is stored in the clear, and becomes an id in which the redactor could not tell the key. */
function refuseKeyIn(name: string | undefined, value: string | undefined, { visit }: Asked): void {
  if (name !== undefined && ((value && name.includes(value)) || visit.core.redactor.mask(name) !== name))
    throw unmappable('The name holds a key.', 'Give the secret a name that may be shown.');
}

/** The operator allowed private addresses and a CA for the hosts that it had. The key cannot take them elsewhere. */
const trustAt = (hosts: string[] | undefined, secret: Secret) =>
  hosts && widenings(secret, { ...secret, hosts }).length > 0 ? { allowPrivate: false, upstreamCa: null } : {};

export const SECRET_ENDPOINTS: Endpoints = {
  'GET /secrets': ({ state }) => ok(byName(state().secret.values()).map(secretRow)),

  async 'POST /secrets'(asked) {
    const { body, call, state } = asked;
    const { type, value, injectionConfig = null, ...fields } = await body(newSecretSchema);
    const service = serviceFor(type, value);
    const settings = settingsFor(type, { ...fields, injectionConfig });
    const slots = service === 'anthropic' ? ANTHROPIC_KEY_SLOTS : settings.slots;
    refuseKeyIn(fields.name, value, asked);
    const name = freeName(state(), fields.name, service);
    await call('secret.connect', { name, value, service, ...settings, slots });
    return { status: 201, json: { ...secretRow(find(state().secret, 'secret', name)), preview: '****' } };
  },

  /** A wider host, path or place needs a value with it, and then no earlier value goes there. */
  async 'PATCH /secrets/:'(asked) {
    const { body, call, state, id } = asked;
    const { value, ...fields } = await body(secretPatchSchema);
    const secret = find(state().secret, 'secret', id);
    const type = typeOf(secret);
    if (secret.source)
      throw unmappable(
        `"${id}" is of kind ${secret.source.kind}, which OneCLI has no fields for.`,
        `Run: standin secret update ${id}`,
      );
    if (value !== undefined && type !== 'generic' && serviceFor(type, value) !== secret.service)
      throw unmappable(
        'An API key and an OAuth token go in different headers.',
        'Create a new secret, and delete this one.',
      );
    refuseKeyIn(fields.name, value, asked);
    const settings = settingsFor(type, fields);
    const trust = trustAt(settings.hosts, secret);
    await call('secret.update', { name: id, value, newValue: value !== undefined, ...settings, ...trust });
    return SUCCESS;
  },

  async 'DELETE /secrets/:'({ call, id }) {
    await call('secret.remove', { name: id, dryRun: false });
    return NO_CONTENT;
  },
};
