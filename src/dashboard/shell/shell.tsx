import { useEffect, useRef } from 'react';
import { useQueue } from '../api/queries.ts';
import type { Place } from '../router.ts';
import { Toasts } from '../ui/toasts.tsx';
import { CrashGuard } from './crash-guard.tsx';
import { CurrentPage } from './current-page.tsx';
import { Sidebar } from './sidebar.tsx';

export function Shell({ place }: { place: Place }) {
  const main = useRef<HTMLElement>(null);
  const { error } = useQueue();
  const page = `${place.section}/${place.item}`;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new page starts at its top, with the focus in it.
  useEffect(() => {
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [page]);
  return (
    <div className="shell">
      <Sidebar section={place.section} />
      <main ref={main} tabIndex={-1}>
        {error && (
          <p className="away" role="alert">
            {error.message} What you see may be out of date. Trying again…
          </p>
        )}
        <CrashGuard key={page}>
          <CurrentPage {...place} />
        </CrashGuard>
      </main>
      <Toasts />
    </div>
  );
}
