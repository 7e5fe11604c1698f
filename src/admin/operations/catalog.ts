import * as z from 'zod';
import { allServices, SERVICES } from '../../catalog/catalog.ts';
import { serviceSchema } from '../../catalog/schema.ts';
import { invalid } from '../../errors.ts';
import { nameSchema } from '../../policy/schema.ts';
import { find, noInput, operation } from '../operation.ts';
import { checkHosts } from '../secret-checks.ts';
import { variableSchema } from '../secret-settings.ts';

const idSchema = nameSchema.toLowerCase().refine((id) => !SERVICES.has(id), 'Standin ships a service of this name');

/** No token patterns: they would run on every audit record, and one careless expression could stall the proxy. */
const ownServiceSchema = serviceSchema
  .omit({ tokenPatterns: true })
  .extend({ env: z.array(variableSchema).min(1), sources: z.array(z.url()).default([]) });

export const CATALOG_OPERATIONS = {
  'catalog.list': operation({
    input: noInput,
    run: (_, { core }) => ({ services: allServices(core.vault.state) }),
  }),

  /** Secrets that are connected already keep the hosts and slots they were given. */
  'catalog.add': operation({
    input: z.strictObject({ id: idSchema, service: ownServiceSchema }),
    async run({ id, service }, context) {
      checkHosts(service.hosts);
      const put = { ...service, id, name: id, tokenPatterns: [] };
      await context.change(() => ({
        target: `${id} for ${service.hosts.join(', ')}`,
        changes: [{ kind: 'service', put }],
      }));
      return put;
    },
  }),

  'catalog.remove': operation({
    input: z.strictObject({ id: idSchema }),
    async run({ id }, context) {
      await context.change((state) => {
        const user = [...state.secret.values()].find(({ service }) => service === id);
        // Its list of calls that issue credentials would stop holding.
        if (user)
          throw invalid('service_in_use', `Secret "${user.name}" uses service "${id}".`, 'Remove the secret first.');
        return { target: id, changes: [{ kind: 'service', remove: find(state.service, 'catalog', id).name }] };
      });
      return { id };
    },
  }),
};
