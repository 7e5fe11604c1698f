/** The most that a batch waits to grow. */
const LINGER_MS = 2;

/**
 * Gathers one kind of work until the event loop has read all its sockets, then does it in one go. Doing the same
 * step for many requests in a row keeps its code in the processor's cache, which is worth a quarter of the throughput.
 */
export class Batch<Item> {
  /** While one batch is worked off: those that its work has started, which follow it at once. */
  static #following: (() => void)[] | undefined;

  readonly #work: (items: readonly Item[]) => void;
  readonly #lingerFrom: number;
  #items: Item[] = [];
  /** How many there were a turn ago. */
  #seen = 0;
  #lingersUntil = 0;

  /** With `lingerFrom` items or more, it goes on gathering while each turn brings more, as only a busy server's do. */
  constructor(work: (items: readonly Item[]) => void, { lingerFrom = Number.POSITIVE_INFINITY } = {}) {
    this.#work = work;
    this.#lingerFrom = lingerFrom;
  }

  add(item: Item): void {
    if (this.#items.push(item) > 1) return;
    if (Batch.#following) Batch.#following.push(this.#workOff);
    else setImmediate(this.#onTurn);
  }

  readonly #onTurn = (): void => {
    if (this.#lingers()) return void setImmediate(this.#onTurn);
    const following: (() => void)[] = [];
    Batch.#following = following;
    try {
      this.#workOff();
    } finally {
      Batch.#following = undefined;
    }
    for (const workOff of following) workOff();
  };

  #lingers(): boolean {
    const [count, seen] = [this.#items.length, this.#seen];
    if (count < this.#lingerFrom || count === seen) return false;
    this.#seen = count;
    if (seen === 0) this.#lingersUntil = performance.now() + LINGER_MS;
    return performance.now() < this.#lingersUntil;
  }

  readonly #workOff = (): void => {
    const items = this.#items;
    this.#items = [];
    this.#seen = 0;
    this.#work(items);
  };
}
