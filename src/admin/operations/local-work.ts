import * as z from 'zod';
import { endChange } from '../../audit/admin-change.ts';
import { operation, requireLocal } from '../operation.ts';

/** Or an admin token could write records of work that was never done, and change the outcomes of others. */
const ONLY_HERE = 'Only a command on the machine that holds the vault may do this.';

/**
 * Work that needs the master key is done by the command itself, so that no token can ask for it. These operations
 * only put that work on the audit trail, which has one writer.
 */
export const LOCAL_WORK_OPERATIONS = {
  'local.begin': operation({
    input: z.strictObject({ action: z.enum(['backup.create', 'key.rotate']), target: z.string() }),
    async run(work, context) {
      requireLocal(context, ONLY_HERE);
      return { id: await context.core.record({ kind: 'admin', actor: context.actor, ...work }) };
    },
  }),

  'local.end': operation({
    input: z.strictObject({ id: z.int(), failure: z.string().optional() }),
    run({ id, failure }, context) {
      requireLocal(context, ONLY_HERE);
      endChange(context.core.audit, id, failure);
      context.core.audit.flush();
      return {};
    },
  }),
};
