export interface Rate {
  readonly burst: number;
  readonly perSecond: number;
}

export class TokenBucket {
  readonly #rate: Rate;
  readonly #clock: () => number;
  #tokens: number;
  #countedAt: number;

  /** `clock` gives milliseconds. */
  constructor(rate: Rate, clock: () => number = () => performance.now()) {
    this.#rate = rate;
    this.#clock = clock;
    this.#tokens = rate.burst;
    this.#countedAt = clock();
  }

  take(count = 1): boolean {
    if (this.secondsUntil(count) > 0) return false;
    this.#tokens -= count;
    return true;
  }

  /** How long it is until this many can be taken. */
  secondsUntil(count: number): number {
    this.#refill();
    if (count > this.#rate.burst) return Number.POSITIVE_INFINITY;
    return Math.max(0, (count - this.#tokens) / this.#rate.perSecond);
  }

  /** A full bucket is the same as a new one, and can be forgotten. */
  get full(): boolean {
    this.#refill();
    return this.#tokens >= this.#rate.burst;
  }

  #refill(): void {
    const now = Math.max(this.#clock(), this.#countedAt);
    this.#tokens = Math.min(this.#rate.burst, this.#tokens + ((now - this.#countedAt) / 1000) * this.#rate.perSecond);
    this.#countedAt = now;
  }
}
