import { parentPort } from 'node:worker_threads';
import { toProblem } from '../errors.ts';
import { SqlAuditStore } from './store.ts';
import type { StoreAnswer, StoreCall } from './store-thread.ts';

const store = new SqlAuditStore();

parentPort?.on('message', async ({ id, method, argument }: StoreCall) => {
  const answer: StoreAnswer = await store[method](argument as never).then(
    (value) => ({ id, value }),
    (error: unknown) => ({ id, problem: toProblem(error) }),
  );
  parentPort?.postMessage(answer);
});
