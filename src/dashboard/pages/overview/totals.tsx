import type { Summary } from '../../api/types.ts';
import { compact, count } from '../../format.ts';
import { MAIN_OUTCOMES, OUTCOMES } from '../../outcomes.ts';
import type { Params } from '../../router.ts';
import { Status } from '../../ui/badge.tsx';

export interface SummaryProps {
  summary: Summary;
  /** Makes a link to the requests of the same range. */
  traffic(filter: Params): string;
}

const figure = (number: number): string => (number < 100_000 ? count(number) : compact(number));

export const Totals = ({ summary: { total, outcomes }, traffic }: SummaryProps) => (
  <div className="totals">
    <a href={traffic({})}>
      <span className="muted">Requests</span>
      <strong>{figure(total)}</strong>
    </a>
    {MAIN_OUTCOMES.map((outcome) => (
      <a key={outcome} href={traffic({ outcome })}>
        <span className="muted">
          <Status tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].label}</Status>
        </span>
        <strong>
          {figure(outcomes[outcome] ?? 0)}
          {total > 0 && <small>{((100 * (outcomes[outcome] ?? 0)) / total).toFixed(1)}%</small>}
        </strong>
      </a>
    ))}
  </div>
);
