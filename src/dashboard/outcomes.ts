import type { AuditRecord, Summary } from './api/types.ts';
import type { Tone } from './ui/badge.tsx';

type Outcome = AuditRecord['outcome'];

export const OUTCOMES: Readonly<Record<Outcome, { label: string; tone: Tone }>> = {
  forwarded: { label: 'Forwarded', tone: 'info' },
  refused: { label: 'Refused', tone: 'warn' },
  failed: { label: 'Failed', tone: 'bad' },
  tunneled: { label: 'Tunneled', tone: 'plain' },
  answered: { label: 'Answered', tone: 'plain' },
  aborted: { label: 'Aborted', tone: 'plain' },
  interrupted: { label: 'Interrupted', tone: 'plain' },
  in_flight: { label: 'In flight', tone: 'plain' },
  changed: { label: 'Changed', tone: 'plain' },
};

export type Tally = Pick<Summary, 'total' | 'outcomes'>;

export const MAIN_OUTCOMES = ['forwarded', 'refused', 'failed'] as const;

/** The main outcomes and the rest as one, leaving out those that did not occur. */
export function sharesOf({ total, outcomes }: Tally): { label: string; tone: Tone; count: number }[] {
  const main = MAIN_OUTCOMES.map((name) => ({ ...OUTCOMES[name], count: outcomes[name] ?? 0 }));
  const rest = main.reduce((left, { count }) => left - count, total);
  return [...main, { label: 'Other', tone: 'plain' as const, count: rest }].filter(({ count }) => count > 0);
}
