import { z } from 'zod';
import { endChange } from '../../audit/admin-change.ts';
import { StandinError } from '../../errors.ts';
import { operation } from '../operation.ts';

/** Or an admin token could write records of work that was never done, and change the outcomes of others. */
function requireLocal(actor: string): void {
  if (actor === 'local') return;
  const message = 'Only a command on the machine that holds the vault may do this.';
  throw new StandinError(403, 'local_only', message, 'Run the command there, without STANDIN_URL.');
}

/**
 * Work that needs the master key is done by the command itself, so that no token can ask for it. These operations
 * only put that work on the audit trail, which has one writer.
 */
export const LOCAL_WORK_OPERATIONS = {
  'local.begin': operation({
    input: z.strictObject({ action: z.enum(['backup.create', 'key.rotate']), target: z.string() }),
    async run(work, { core, actor }) {
      requireLocal(actor);
      return { id: await core.record({ kind: 'admin', actor, ...work }) };
    },
  }),

  'local.end': operation({
    input: z.strictObject({ id: z.int(), failure: z.string().optional() }),
    run({ id, failure }, { core, actor }) {
      requireLocal(actor);
      endChange(core.audit, id, failure);
      core.audit.flush();
      return {};
    },
  }),
};
