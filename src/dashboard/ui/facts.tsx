import type { ReactNode } from 'react';

/** Labels and values. Those with no value are left out. */
export const Facts = ({ items }: { items: Readonly<Record<string, ReactNode>> }) => (
  <dl className="facts">
    {Object.entries(items)
      .filter(([, value]) => value || value === 0)
      .map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

export const Chips = ({ items }: { items: readonly string[] }) => (
  <span className="chips">
    {[...new Set(items)].map((item) => (
      <code key={item}>{item}</code>
    ))}
  </span>
);

/** The first few of a list, for a table's cell. */
export const Few = ({ items, most = 2 }: { items: readonly string[]; most?: number }) => (
  <span title={items.join(', ')}>
    {items.slice(0, most).join(', ') || <span className="muted">None</span>}
    {items.length > most && <span className="muted"> +{items.length - most}</span>}
  </span>
);
