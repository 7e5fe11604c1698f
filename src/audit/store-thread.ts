import { Worker } from 'node:worker_threads';
import { type Problem, StandinError } from '../errors.ts';
import { programFile } from '../package-files.ts';
import type { AuditStore, Opening } from './store.ts';

export interface StoreCall {
  readonly id: number;
  readonly method: keyof AuditStore;
  readonly argument: unknown;
}

export type StoreAnswer = { readonly id: number } & ({ readonly value: unknown } | { readonly problem: Problem });

/** The store on a thread of its own, so that neither inserts nor queries hold up a request. */
export function storeOnThread(): AuditStore {
  const pending = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  let nextId = 0;
  let worker: Worker | undefined;
  /** One for each thread, also when two calls find it gone. */
  let opened: Promise<void> | undefined;

  const start = (): Worker =>
    new Worker(programFile('audit-thread'), { resourceLimits: { maxYoungGenerationSizeMb: 6 } })
      .on('message', (answer: StoreAnswer) => {
        const caller = pending.get(answer.id);
        pending.delete(answer.id);
        if ('value' in answer) return caller?.resolve(answer.value as never);
        const { status, code, message, fix } = answer.problem;
        caller?.reject(new StandinError(status, code, message, fix));
      })
      .on('error', (error: Error) => {
        // The next call starts a new thread. Until then, records wait in the journal.
        worker = undefined;
        opened = undefined;
        for (const caller of pending.values()) caller.reject(error);
        pending.clear();
      });

  const send = (method: keyof AuditStore, argument?: unknown): Promise<never> =>
    new Promise((resolve, reject) => {
      worker ??= start();
      pending.set(++nextId, { resolve, reject });
      worker.postMessage({ id: nextId, method, argument } satisfies StoreCall);
    });

  let opening: Opening | undefined;
  const remote =
    (method: keyof AuditStore) =>
    async (argument?: unknown): Promise<never> => {
      opened ??= send('open', { ...opening, segments: [] }).catch((error: unknown) => {
        opened = undefined;
        throw error;
      });
      await opened;
      return send(method, argument);
    };

  return {
    async open(given) {
      await send('open', given);
      opening = given;
      opened = Promise.resolve();
    },
    recover: remote('recover'),
    attend: remote('attend'),
    ingest: remote('ingest'),
    list: remote('list'),
    page: remote('page'),
    feed: remote('feed'),
    summary: remote('summary'),
    verify: remote('verify'),
    planPrune: remote('planPrune'),
    pruneStep: remote('pruneStep'),
    figures: remote('figures'),
    usage: remote('usage'),
    forgetUsage: remote('forgetUsage'),
    close: () => send('close').finally(() => worker?.terminate()),
  };
}
