import { useSyncExternalStore } from 'react';

/** A value in this origin's storage, which every tab of the dashboard follows. */
export function stored<Value>(key: string) {
  const listeners = new Set<() => void>();
  const read = (): Value | undefined => JSON.parse(localStorage.getItem(key) ?? 'null') ?? undefined;
  let value = read();
  const reread = (): void => {
    value = read();
    for (const listener of listeners) listener();
  };
  addEventListener('storage', (event) => (event.key === key || event.key === null) && reread());
  const subscribe = (listener: () => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  return {
    subscribe,
    get: () => value,
    useValue: () => useSyncExternalStore(subscribe, () => value),
    set(next: Value | undefined): void {
      if (next === undefined) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(next));
      reread();
    },
  };
}
