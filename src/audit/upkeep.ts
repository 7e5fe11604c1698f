import type { Core } from '../core.ts';
import { messageOf } from '../errors.ts';
import type { Log } from '../log.ts';
import { beginChange, endChange } from './admin-change.ts';
import type { Audit } from './audit.ts';
import type { PrunePlan } from './prune.ts';
import { limitsOf, retentionOf } from './retention.ts';

const CHECK_EVERY_MS = 5000;

/** Says what went, and from where, before any of it goes. It works in steps, so records keep arriving meanwhile. */
export async function prune(audit: Audit, actor: string, plan: PrunePlan, signal?: AbortSignal): Promise<void> {
  const parts = plan.cuts.map(({ lane, records, to }) => `${records} ${lane} up to ${new Date(to.time).toISOString()}`);
  const target = parts.join('; ') || `no records, before ${new Date(plan.before).toISOString()}`;
  const id = await beginChange(audit, { kind: 'admin', actor, action: 'audit.prune', target });
  try {
    while (!(await audit.ask((store) => store.pruneStep(plan)))) signal?.throwIfAborted();
  } catch (error) {
    endChange(audit, id, messageOf(error));
    throw error;
  }
  endChange(audit, id);
}

/** Keeps a server's trail within its retention. Gives the function that stops it. */
export function enforceRetention({ audit, vault }: Core, log: Log): () => Promise<void> {
  const stopping = new AbortController();
  let running: Promise<void> | undefined;
  const check = async (): Promise<void> => {
    const plan = await audit.ask((store) => store.planPrune(limitsOf(retentionOf(vault.state))));
    if (plan.cuts.length > 0) await prune(audit, 'standin', plan, stopping.signal);
  };
  const timer = setInterval(() => {
    running ??= check()
      .catch((error) => log.error(`The audit trail was not pruned: ${messageOf(error)}`))
      .finally(() => (running = undefined));
  }, CHECK_EVERY_MS).unref();
  return async () => {
    clearInterval(timer);
    stopping.abort(new Error('Standin was stopping.'));
    await running;
  };
}
