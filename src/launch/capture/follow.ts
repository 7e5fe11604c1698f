import { setTimeout as sleep } from 'node:timers/promises';

const INTERVAL_MS = 1000;

/** Repeats `refresh` until the returned function is called. After a failure, what was last known stays in force. */
export function follow(refresh: () => Promise<void>): () => Promise<void> {
  const stop = new AbortController();
  const loop = async (): Promise<void> => {
    for (;;) {
      await sleep(INTERVAL_MS, undefined, { signal: stop.signal });
      await refresh().catch(() => {});
    }
  };
  const stopped = loop().catch(() => {});
  return () => {
    stop.abort();
    return stopped;
  };
}
