import type { ReactNode } from 'react';
import { CallFailed } from '../api/call.ts';
import { Failure } from './notice.tsx';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** While the server is away, what was read last stays, and the shell says so. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: Props<Data>) {
  const isAway = error instanceof CallFailed && error.code === 'unreachable';
  if (data !== undefined && (!error || isAway)) return children(data);
  if (!error) return <Skeleton />;
  return (
    <div className="stack failed">
      <Failure error={error} />
      <button type="button" className="button" onClick={() => refetch()}>
        Try again
      </button>
    </div>
  );
}

export const Skeleton = () => (
  <div className="skeleton" role="status" aria-label="Loading">
    <i />
    <i />
    <i />
    <i />
  </div>
);
