import { promptly } from '../audit/promptly.ts';
import type { Usage } from '../audit/usage.ts';
import type { Core } from '../core.ts';
import { messageOf } from '../errors.ts';
import { currentVersion, type Secret } from '../vault/model.ts';
import { byName } from './operation.ts';

const DAY_MS = 24 * 60 * 60 * 1000;

export const latest = (rows: readonly Usage[], column: 'last_at' | 'rejected_id' | 'accepted_id'): number =>
  rows.reduce((most, row) => Math.max(most, row[column]), 0);

/** Since the value was first given. A rollback does not make a key younger. */
function ageInDays(secret: Secret): number {
  let version = currentVersion(secret);
  while (version.restoredFrom)
    version = secret.versions.find(({ number }) => number === version.restoredFrom) ?? { ...version, restoredFrom: 0 };
  return Math.floor((Date.now() - Date.parse(version.createdAt)) / DAY_MS);
}

export function healthOf(secret: Secret, usage: readonly Usage[], { keeper }: Core) {
  const { number } = currentVersion(secret);
  const current = usage.filter(({ version }) => version === number);
  const ageDays = ageInDays(secret);
  return {
    ageDays,
    overdue: secret.maxAgeDays !== undefined && ageDays >= secret.maxAgeDays,
    /** The API's last word on this version was 401. */
    rejected: latest(current, 'rejected_id') > latest(current, 'accepted_id'),
    /** Why its issuer or store gave no value the last time. */
    problem: keeper.leaseOf(secret)?.failure?.message,
  };
}

/** What needs the operator's attention, each with its fix. It makes no views: for a large vault, they take long. */
export async function secretWarnings(core: Core): Promise<string[]> {
  try {
    return warningsFrom(await promptly(core.audit.usage()), core);
  } catch (error) {
    const stale = core.shared ? ' The vault is shown as this replica last read it.' : '';
    return [`${messageOf(error)} Secrets that an API rejects are not shown.${stale}`, ...warningsFrom([], core)];
  }
}

function warningsFrom(rows: readonly Usage[], core: Core): string[] {
  const usage = Map.groupBy(rows, ({ secret }) => secret);
  return byName(core.vault.state.secret.values()).flatMap((secret) => {
    if (secret.disabled) return [];
    const { name, maxAgeDays } = secret;
    const { overdue, ageDays, rejected, problem } = healthOf(secret, usage.get(name) ?? [], core);
    return [
      overdue &&
        `Secret "${name}" is ${ageDays} days old, and its maximum age is ${maxAgeDays}. Run: standin rotate ${name}`,
      rejected && `The API rejects secret "${name}". Run: standin rotate ${name}`,
      problem !== undefined && `Secret "${name}" cannot be obtained: ${problem}`,
    ].filter((warning) => warning !== false);
  });
}
