import type { ReactNode } from 'react';

interface Props {
  title?: string;
  hint?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export const Card = ({ title, hint, actions, children }: Props) => (
  <section className="card">
    {title && (
      <header>
        <div>
          <h2>{title}</h2>
          {hint && <p className="muted">{hint}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
    )}
    {children}
  </section>
);
