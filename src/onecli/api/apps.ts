import { byName } from '../../admin/operation.ts';
import { allServices, serviceOf } from '../../catalog/catalog.ts';
import type { Service } from '../../catalog/schema.ts';
import { StandinError } from '../../errors.ts';
import type { Secret, State } from '../../vault/model.ts';
import { unmappable } from '../patterns.ts';
import { type Asked, type Endpoints, NO_CONTENT, ok } from './endpoint.ts';

const secretsOf = (state: State, { id }: Service): Secret[] =>
  byName(state.secret.values()).filter(({ service }) => service === id);

function serviceIn({ state, id }: Asked): Service {
  const service = serviceOf(state(), id);
  if (service) return service;
  throw new StandinError(
    404,
    'unknown_service',
    `The catalog has no service "${id}".`,
    'See them with: standin catalog',
  );
}

/** An app is a catalog service, and its connection is a secret of that service. */
function appRow(state: State, service: Service) {
  const secret = secretsOf(state, service).find(({ disabled }) => !disabled);
  return {
    id: service.id,
    name: service.title,
    available: true,
    connectionType: service.kind === 'oauth2' ? 'oauth' : 'api_key',
    configurable: false,
    config: null,
    connection: secret
      ? { status: 'connected', scopes: secret.source?.scopes ?? [], connectedAt: secret.versions[0]?.createdAt }
      : null,
    hint: secret ? undefined : `Connect it with: standin connect ${service.id}`,
  };
}

function refuseConfig(asked: Asked): never {
  throw unmappable(
    "An app's OAuth client is given when it is connected.",
    `Run: standin connect ${serviceIn(asked).id}`,
  );
}

export const APP_ENDPOINTS: Endpoints = {
  'GET /apps': ({ state }) => ok(allServices(state()).map((service) => appRow(state(), service))),
  'GET /apps/:': (asked) => ok(appRow(asked.state(), serviceIn(asked))),
  'POST /apps/:/config': refuseConfig,
  'DELETE /apps/:/config': refuseConfig,

  async 'DELETE /apps/:/connection'(asked) {
    const names = secretsOf(asked.state(), serviceIn(asked)).map(({ name }) => name);
    if (names.length > 1)
      throw new StandinError(
        409,
        'multiple_connections',
        `It has several connections: ${names.join(', ')}.`,
        'Delete one by its id, as a secret.',
      );
    if (names[0]) await asked.call('secret.remove', { name: names[0], dryRun: false });
    return NO_CONTENT;
  },
};
