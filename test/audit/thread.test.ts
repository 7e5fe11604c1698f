import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test, vi } from 'vitest';
import { storeOnThread } from '../../src/audit/store-thread.ts';
import { tempFolder } from '../support/fixtures.ts';

test('after its thread fails, the store is opened once, however many calls find it gone', async () => {
  const posted = vi.spyOn(Worker.prototype, 'postMessage');
  onTestFinished(() => posted.mockRestore());
  const [store, folder] = [storeOnThread(), tempFolder()];
  await store.open({ place: join(folder, 'audit.db'), folder, keys: undefined, segments: [] });
  const [worker] = posted.mock.contexts;
  worker.emit('error', new Error('out of memory'));
  await worker.terminate();
  posted.mockClear();
  expect(await Promise.all([store.usage(), store.usage()])).toEqual([[], []]);
  await store.close();
  expect(posted.mock.calls.map(([{ method }]) => method)).toEqual(['open', 'usage', 'usage', 'close']);
});
