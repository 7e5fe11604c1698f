import { byName, find } from '../../admin/operation.ts';
import { unmappable } from '../patterns.ts';
import {
  freeName,
  newSecretSchema,
  secretPatchSchema,
  secretRow,
  serviceFor,
  settingsFor,
  typeOf,
} from '../secrets.ts';
import { type Endpoints, NO_CONTENT, ok, SUCCESS } from './endpoint.ts';

export const SECRET_ENDPOINTS: Endpoints = {
  'GET /secrets': ({ state }) => ok(byName(state().secret.values()).map(secretRow)),

  async 'POST /secrets'({ body, call, state, visit }) {
    const { type, value, injectionConfig = null, ...fields } = await body(newSecretSchema);
    const service = serviceFor(type, value);
    const settings = settingsFor(type, { ...fields, injectionConfig });
    // The name would be an id in lower case and with dashes, which the redactor could not tell for the key.
    if (fields.name.includes(value) || visit.core.redactor.mask(fields.name) !== fields.name)
      throw unmappable('The name holds a key.', 'Give the secret a name that may be shown.');
    const name = freeName(state(), fields.name, service);
    await call('secret.connect', { name, value, service, ...settings });
    return { status: 201, json: { ...secretRow(find(state().secret, 'secret', name)), preview: '****' } };
  },

  /** A wider host, path or place needs a value with it, and then no earlier value goes there. */
  async 'PATCH /secrets/:'({ body, call, state, id }) {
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
    await call('secret.update', { name: id, value, newValue: value !== undefined, ...settingsFor(type, fields) });
    return SUCCESS;
  },

  async 'DELETE /secrets/:'({ call, id }) {
    await call('secret.remove', { name: id, dryRun: false });
    return NO_CONTENT;
  },
};
