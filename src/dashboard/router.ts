import { useMemo, useSyncExternalStore } from 'react';
import { visible } from './visible.ts';

export type Params = Readonly<Record<string, string | undefined>>;

/** Where the page is. It all lies in the fragment, so that it survives sign-in and reaches no log. */
export interface Place {
  readonly section: string;
  readonly item: string | undefined;
  readonly params: Params;
}

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const [, section = '', item, query] = /^#\/([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(hash) ?? [];
    const pairs = [...new URLSearchParams(query)].map(([name, value]) => [name, visible(value)]);
    return { section, item, params: Object.fromEntries(pairs) };
  }, [hash]);
}

export function linkTo(path: string, params: Params = {}): string {
  const given = Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`;
}

export const go = (link: string): void => location.assign(link);

/** Leaves no entry in the tab's history. */
export const replacePlace = (link: string): void => location.replace(link);
