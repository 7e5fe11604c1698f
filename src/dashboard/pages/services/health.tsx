import type { Secret } from '../../api/types.ts';
import { plural } from '../../format.ts';
import { Status, type Tone } from '../../ui/badge.tsx';

export function troubleOf(secret: Secret): { label: string; tone: Tone; cause: string } | undefined {
  if (secret.disabled) return undefined;
  if (secret.problem) return { label: 'Unavailable', tone: 'bad', cause: secret.problem };
  if (secret.rejected)
    return { label: 'Rejected', tone: 'bad', cause: 'The API answers 401 to it, so it needs rotating.' };
  if (!secret.overdue) return undefined;
  const cause = `It is ${plural(secret.ageDays, 'day')} old, and its maximum age is ${secret.maxAgeDays}.`;
  return { label: 'Overdue', tone: 'warn', cause };
}

export function Health({ secret }: { secret: Secret }) {
  const { tone, label } = troubleOf(secret) ?? { tone: 'good', label: 'Active' };
  return secret.disabled ? <Status tone="plain">Disabled</Status> : <Status tone={tone}>{label}</Status>;
}
