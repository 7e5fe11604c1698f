import { onTestFinished, vi } from 'vitest';

/** Moves this process's calendar on. Timers are left alone. */
export function skipSeconds(seconds) {
  const now = Date.now() + seconds * 1000;
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ['Date'], now, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}
