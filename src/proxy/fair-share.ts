/** How long jobs may run before sockets get their turn again. */
const SLICE_MS = 20;

/**
 * Keeps one agent's costly requests from holding up the others. A few kilobytes of compressed HTTP/2 headers can
 * stand for megabytes to scan, so work beyond a time slice waits, and the agents that wait take turns.
 */
export class FairShare {
  readonly #backlogs = new Map<string, (() => void)[]>();
  #sliceEnds = 0;

  startSlice(): void {
    this.#sliceEnds = performance.now() + SLICE_MS;
  }

  /** At once, unless the slice is used up or the agent has jobs waiting. */
  run(agent: string, job: () => void): void {
    if (this.#backlogs.get(agent)?.push(job)) return;
    if (performance.now() < this.#sliceEnds) return job();
    if (this.#backlogs.size === 0) setImmediate(this.#catchUp);
    this.#backlogs.set(agent, [job]);
  }

  readonly #catchUp = (): void => {
    this.startSlice();
    // An agent that still has jobs goes to the back, where this loop comes to it again.
    for (const [agent, jobs] of this.#backlogs) {
      if (performance.now() >= this.#sliceEnds) return void setImmediate(this.#catchUp);
      this.#backlogs.delete(agent);
      jobs.shift()?.();
      if (jobs.length > 0) this.#backlogs.set(agent, jobs);
    }
  };
}
