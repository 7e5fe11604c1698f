import { endOf, liveGrants, type State } from '../vault/model.ts';

/** Timers stand still while a laptop sleeps, so the clock is read at least this often. */
const LONGEST_WAIT_MS = 1000;

/** Says when a grant has expired, so that its streams end. New requests do not depend on it: a route knows its own age. */
export class ExpiryWatch {
  readonly #onExpiry: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(onExpiry: () => void) {
    this.#onExpiry = onExpiry;
  }

  follow({ agent: agents }: State): void {
    this.stop();
    const next = [...agents.values()]
      .flatMap((agent) => liveGrants(agent))
      .reduce((first, grant) => Math.min(first, endOf(grant)), Number.POSITIVE_INFINITY);
    const wait = (): void => {
      const left = Math.min(next - Date.now(), LONGEST_WAIT_MS);
      this.#timer = setTimeout(left > 0 ? wait : this.#onExpiry, Math.max(left, 0)).unref();
    };
    if (Number.isFinite(next)) wait();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
