import type { Standing } from '../../replicas/replica.ts';
import { failed, ok, type Verdict } from './finding.ts';

export function checkDatabase({ sendsSecrets, problem }: Standing): Verdict {
  if (!problem) return ok('This replica follows the shared database.');
  const effect = sendsSecrets ? 'This replica will soon stop sending secrets.' : 'This replica sends no secrets.';
  return failed(`${effect} ${problem.message}`, problem.fix);
}
