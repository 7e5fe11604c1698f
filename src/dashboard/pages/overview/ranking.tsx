import { compact } from '../../format.ts';
import { sharesOf, type Tally } from '../../outcomes.ts';
import { Card } from '../../ui/card.tsx';
import type { SummaryProps } from './totals.tsx';

interface Props<Key extends string> extends Pick<SummaryProps, 'traffic'> {
  title: string;
  by: Key;
  /** The largest first. */
  rows: readonly (Tally & Record<Key, string | null>)[];
}

/** The audit trail sums rare hosts under a name that is no host. */
const isFilterable = (name: string | null): name is string => name !== null && /^[\w.:-]+$/.test(name);

export function Ranking<Key extends string>({ title, by, rows, traffic }: Props<Key>) {
  const most = rows[0]?.total ?? 1;
  return (
    <Card title={title}>
      {rows.length === 0 && <p className="muted none">No requests in this range.</p>}
      <ol className="ranking" hidden={rows.length === 0}>
        {rows.map((row) => (
          <li key={row[by]}>
            <a href={traffic(isFilterable(row[by]) ? { [by]: row[by] } : {})}>
              <span>{row[by] ?? <span className="muted">No valid token</span>}</span>
              <span className="meter">
                {sharesOf(row).map(({ label, tone, count }) => (
                  <i key={label} className={tone} style={{ width: `${(100 * count) / most}%` }} />
                ))}
              </span>
              <span>{compact(row.total)}</span>
            </a>
          </li>
        ))}
      </ol>
    </Card>
  );
}
