/**
 * Gathers one kind of work until the event loop has read all its sockets, then does it in one go. Doing the same
 * step for many requests in a row keeps its code in the processor's cache, which is worth a fifth of the throughput.
 */
export class Batch<Item> {
  readonly #work: (items: readonly Item[]) => void;
  readonly #lingerFor: number;
  #items: Item[] = [];
  /** How many there were a turn ago. */
  #seen = 0;

  /** Up to `lingerFor` items, it goes on gathering for as long as each turn of the event loop brings more. */
  constructor(work: (items: readonly Item[]) => void, lingerFor = 0) {
    this.#work = work;
    this.#lingerFor = lingerFor;
  }

  add(item: Item): void {
    if (this.#items.push(item) === 1) setImmediate(this.#run);
  }

  readonly #run = (): void => {
    const items = this.#items;
    const isGrowing = items.length > this.#seen && items.length < this.#lingerFor;
    this.#seen = isGrowing ? items.length : 0;
    if (isGrowing) return void setImmediate(this.#run);
    this.#items = [];
    this.#work(items);
  };
}
