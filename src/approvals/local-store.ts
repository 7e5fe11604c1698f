import type { Approval, ApprovalStore, Ending, Standing } from './approval.ts';

/** How many endings are remembered, to tell a late answer from a wrong id. */
const REMEMBERED = 10_000;

interface Held {
  readonly approval: Approval;
  readonly timer: NodeJS.Timeout;
  readonly settle: (ending: Ending) => void;
}

/** The held requests of one process. */
export class LocalApprovalStore implements ApprovalStore {
  readonly #held = new Map<string, Held>();
  readonly #ended = new Map<string, Ending>();
  readonly #pollers = new Set<() => void>();

  hold(approval: Approval): Promise<Ending> {
    return new Promise((settle) => {
      const expire = (): void => this.#end(approval.id, { state: 'expired' });
      const timer = setTimeout(expire, Math.min(Date.parse(approval.expiresAt) - Date.now(), 2 ** 31 - 1)).unref();
      this.#held.set(approval.id, { approval, timer, settle });
      for (const wake of this.#pollers) wake();
    });
  }

  async end(id: string, ending: Ending): Promise<Standing> {
    const before = this.#standing(id);
    this.#end(id, ending);
    return before;
  }

  async find(id: string): Promise<Standing> {
    return this.#standing(id);
  }

  async pending(exclude: ReadonlySet<string>, waitMs: number): Promise<Approval[]> {
    const list = (): Approval[] => [...this.#held].flatMap(([id, { approval }]) => (exclude.has(id) ? [] : approval));
    if (waitMs === 0 || list().length > 0) return list();
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#pollers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, waitMs).unref();
      this.#pollers.add(wake);
    });
    return list();
  }

  #standing(id: string): Standing {
    const approval = this.#held.get(id)?.approval;
    // Timers stand still while a laptop sleeps.
    if (approval && Date.now() >= Date.parse(approval.expiresAt)) this.#end(id, { state: 'expired' });
    return this.#ended.get(id) ?? (approval ? { state: 'pending', approval } : { state: 'unknown' });
  }

  #end(id: string, ending: Ending): void {
    const held = this.#held.get(id);
    if (!held) return;
    clearTimeout(held.timer);
    this.#held.delete(id);
    this.#ended.set(id, ending);
    if (this.#ended.size > REMEMBERED) this.#ended.delete(this.#ended.keys().next().value as string);
    held.settle(ending);
  }
}
