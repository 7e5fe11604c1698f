import { Refusal } from '../errors.ts';
import type { Limits } from './limits.ts';

type Shared = 'connections' | 'streams' | 'memoryBytes' | 'heldRequests';

/** Something finite that agents share, with a bound for each agent and one for all. */
export class Quota {
  readonly #name: Shared;
  readonly #overall: number;
  readonly #perAgent: number;
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(name: Shared, limits: Limits) {
    this.#name = name;
    this.#overall = limits[name];
    this.#perAgent = limits[`${name}PerAgent`];
  }

  get total(): number {
    return this.#total;
  }

  take(agent: string, amount = 1): Refusal | undefined {
    const held = (this.#held.get(agent) ?? 0) + amount;
    if (held > this.#perAgent) return overLimit(429, `${this.#name}PerAgent`, this.#perAgent);
    if (this.#total + amount > this.#overall) return overLimit(503, this.#name, this.#overall);
    this.#held.set(agent, held);
    this.#total += amount;
    return undefined;
  }

  release(agent: string, amount = 1): void {
    this.#held.set(agent, (this.#held.get(agent) ?? 0) - amount);
    this.#total -= amount;
  }
}

export function overLimit(status: number, name: keyof Limits, value: number): Refusal {
  return new Refusal(
    status,
    'limit_reached',
    `The limit ${name} (${value}) is reached.`,
    `Try again when other calls have ended, or ask the operator to raise it: standin serve --limit ${name}=N`,
  );
}
