import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { useQueue } from '../api/queries.ts';
import { linkTo } from '../router.ts';

interface Props {
  title: string;
  parent?: string;
  badge?: ReactNode;
  actions?: ReactNode;
  width?: 'narrow' | 'full';
  children: ReactNode;
}

export function Page({ title, parent, badge, actions, width, children }: Props) {
  const waiting = useQueue().data?.waiting;
  return (
    <>
      <title>{`${waiting ? `(${waiting}) ` : ''}${title} · Standin`}</title>
      <header className="page-head">
        <div className="row">
          {parent && (
            <>
              <a href={linkTo(parent.toLowerCase())}>{parent}</a>
              <ChevronRight />
            </>
          )}
          <h1>{title}</h1>
          {badge}
        </div>
        <div className="row">{actions}</div>
      </header>
      <div className={`page ${width ?? ''}`}>{children}</div>
    </>
  );
}
