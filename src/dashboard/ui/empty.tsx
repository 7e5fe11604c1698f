import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  icon: LucideIcon;
  title: string;
  children: ReactNode;
}

export const Empty = ({ icon: Icon, title, children }: Props) => (
  <div className="empty">
    <span className="tile">
      <Icon />
    </span>
    <strong>{title}</strong>
    <p className="muted">{children}</p>
  </div>
);
