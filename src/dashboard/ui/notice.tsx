import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { CallFailed } from '../api/call.ts';
import type { Tone } from './badge.tsx';

const ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, info: Info, plain: Info };

export function Notice({ tone, title, children }: { tone: Tone; title: ReactNode; children?: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
    </div>
  );
}

export const Failure = ({ error }: { error: Error | null }) =>
  error && (
    <Notice tone="bad" title={error.message}>
      {error instanceof CallFailed && error.fix}
    </Notice>
  );
