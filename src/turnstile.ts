interface Lane {
  running: number;
  readonly waiting: Set<() => void>;
}

/** Runs at most `width` jobs at once for each key, so that one agent's backlog is never ahead of another's job. */
export class Turnstile {
  readonly #width: number;
  readonly #lanes = new Map<string, Lane>();

  constructor(width: number) {
    this.#width = width;
  }

  /** `signal` takes a job that has not started out of the line. */
  async run<Result>(key: string, job: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const lane = this.#lanes.get(key) ?? { running: 0, waiting: new Set() };
    this.#lanes.set(key, lane);
    if (lane.running < this.#width) lane.running++;
    else {
      await new Promise<void>((start, reject) => {
        lane.waiting.add(start);
        signal?.addEventListener('abort', () => lane.waiting.delete(start) && reject(signal.reason));
      });
    }
    try {
      return await job();
    } finally {
      const [next] = lane.waiting;
      if (next) {
        lane.waiting.delete(next);
        next();
      } else if (--lane.running === 0) this.#lanes.delete(key);
    }
  }
}
