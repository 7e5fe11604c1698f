import type { Refusal } from '../errors.ts';
import type { Edit } from '../inject/plan.ts';

/** Starts the renewals that are due. Gives one to wait for only if a value has expired, or was never obtained. */
export function renewalFor(edits: readonly Edit[]): Promise<Refusal | undefined> | undefined {
  for (const { credential } of edits) {
    const { lease } = credential;
    if (!lease || Date.now() < lease.renewAt) continue;
    const renewal = lease.renew();
    if (Date.now() >= lease.expiresAt) return renewal;
  }
  return undefined;
}

export function doubt(edits: readonly Edit[]): void {
  for (const { credential } of edits) credential.lease?.doubt();
}
