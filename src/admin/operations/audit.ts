import { z } from 'zod';
import { OUTCOMES, parseId } from '../../audit/record.ts';
import { StandinError } from '../../errors.ts';
import { hostPattern } from '../../policy/hosts.ts';
import { hostSchema, nameSchema } from '../../policy/schema.ts';
import { operation } from '../operation.ts';

const MAX_PAGE = 1000;

const idSchema = z.string().transform(parseId).pipe(z.number('a request id looks like req_1a2b3c'));

export const AUDIT_OPERATIONS = {
  'audit.list': operation({
    input: z.strictObject({
      agent: nameSchema.optional(),
      host: hostSchema.refine((host) => !host.includes('*'), 'give an exact host').optional(),
      outcome: z.enum([...OUTCOMES, 'in_flight']).optional(),
      since: z.iso.datetime().transform(Date.parse).optional(),
      ids: z.array(idSchema).min(1).max(MAX_PAGE).optional(),
      before: idSchema.optional(),
      after: idSchema.optional(),
      limit: z.int().min(1).max(MAX_PAGE).default(50),
    }),
    async run({ host, ...filter }, { core }) {
      const place = host === undefined ? undefined : hostPattern(host);
      return {
        records: await core.audit.list({ ...filter, host: place?.host, port: place?.port as number | undefined }),
      };
    },
  }),

  'audit.show': operation({
    input: z.strictObject({ id: idSchema }),
    async run({ id }, { core }) {
      const [record] = await core.audit.list({ ids: [id], limit: 1 });
      if (record) return record;
      const fix = 'A refusal in a flood is only counted. See: standin audit list --outcome refused';
      throw new StandinError(404, 'record_not_found', 'There is no audit record with that id.', fix);
    },
  }),
};
