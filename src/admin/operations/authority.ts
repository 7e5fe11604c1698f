import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { StandinError } from '../../errors.ts';
import { currentAuthority, makeSuccessor, nextAuthority, promote } from '../../tls/authorities.ts';
import { expiryOf } from '../../tls/expiry.ts';
import type { Authority } from '../../vault/model.ts';
import { operation } from '../operation.ts';

export interface AuthorityView {
  readonly name: string;
  readonly expires: string;
}

const input = z.strictObject({ dryRun: z.boolean().default(true) });

function viewOf({ certificate }: Authority): AuthorityView {
  const name = new X509Certificate(certificate).subject.replace(/^.*CN=/s, '');
  return { name, expires: expiryOf(certificate).toISOString() };
}

export const AUTHORITY_OPERATIONS = {
  /** Begins an overlap: agents are given both CAs, and the old one goes on signing. */
  'ca.rotate': operation({
    input,
    async run({ dryRun }, context) {
      const next = dryRun ? undefined : await makeSuccessor(context.core.vault);
      const { old } = await context.change((state) => {
        // Replacing the successor would strand the agents that have been given it.
        if (nextAuthority(state)) {
          const fix = 'When every agent has the new bundle, run: standin ca rotate --finish';
          throw new StandinError(409, 'ca_overlap_open', 'A new CA has been made already.', fix);
        }
        const old = viewOf(currentAuthority(state));
        if (!next) return { old, target: old.name, changes: [] };
        return { old, target: `${viewOf(next).name} joins ${old.name}`, changes: [{ kind: 'authority', put: next }] };
      });
      return { dryRun, old, new: next && viewOf(next) };
    },
  }),

  /** Ends the overlap: the new CA signs, and the old one is deleted. */
  'ca.finish': operation({
    input,
    async run({ dryRun }, context) {
      const { views } = await context.change((state) => {
        const next = nextAuthority(state);
        if (!next)
          throw new StandinError(409, 'no_ca_overlap', 'There is only one CA.', 'Begin with: standin ca rotate');
        const views = { old: viewOf(currentAuthority(state)), new: viewOf(next) };
        return { views, target: `${views.new.name} replaces ${views.old.name}`, changes: dryRun ? [] : promote(next) };
      });
      return { dryRun, ...views };
    },
  }),
};
