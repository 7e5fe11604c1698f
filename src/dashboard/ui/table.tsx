import type { KeyboardEvent, ReactNode } from 'react';

export interface Column<Row> {
  readonly title: string;
  readonly width?: number;
  /** `extra` is left out on a phone, and `end` is set to the right. */
  readonly className?: string;
  cell(row: Row): ReactNode;
}

interface Props<Row> {
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  keyOf(row: Row): string | number;
  whenEmpty?: string;
}

const STEPS: Readonly<Record<string, 'nextElementSibling' | 'previousElementSibling'>> = {
  ArrowDown: 'nextElementSibling',
  j: 'nextElementSibling',
  ArrowUp: 'previousElementSibling',
  k: 'previousElementSibling',
};

function stepBetweenRows(event: KeyboardEvent): void {
  const step = STEPS[event.key];
  const link = step && (event.target as Element).closest('tr')?.[step]?.querySelector<HTMLElement>('.row-link');
  if (!link) return;
  event.preventDefault();
  link.focus();
}

/** A link of class `row-link` makes its whole row the target. */
export function Table<Row>({ rows, columns, keyOf, whenEmpty }: Props<Row>) {
  if (rows.length === 0) return <p className="muted none">{whenEmpty}</p>;
  return (
    <table onKeyDown={stepBetweenRows}>
      <thead>
        <tr>
          {columns.map(({ title, width, className }) => (
            <th key={title} scope="col" className={className} style={{ width }}>
              {title || <span className="unseen">Actions</span>}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(({ title, className, cell }) => (
              <td key={title} className={className}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
