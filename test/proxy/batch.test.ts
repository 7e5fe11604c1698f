import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Batch } from '../../src/proxy/batch.ts';

/** A batch on a clock that moves only when the test says so. */
function gathering(options) {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const done = [];
  return { clock, done, batch: new Batch((items) => done.push(items), options) };
}

async function addOneEachTurn(batch, items) {
  for (const item of items) {
    batch.add(item);
    await nextTurn();
  }
}

test('a lone item does not wait for company', async () => {
  const { batch, done } = gathering({ lingerFrom: 2 });
  await addOneEachTurn(batch, [1, 2]);
  expect(done).toEqual([[1], [2]]);
});

test('a batch grows until a turn brings nothing', async () => {
  const { batch, done } = gathering({ lingerFrom: 2 });
  batch.add(1);
  await addOneEachTurn(batch, [2, 3, 4]);
  expect(done).toEqual([]);
  await nextTurn();
  expect(done).toEqual([[1, 2, 3, 4]]);
});

test('a steady trickle cannot hold a batch back', async () => {
  const { batch, done, clock } = gathering({ lingerFrom: 1 });
  await addOneEachTurn(batch, [1, 2]);
  clock.mockReturnValue(2);
  await addOneEachTurn(batch, [3]);
  expect(done).toEqual([[1, 2, 3]]);
});

test('a batch that another starts follows in the same turn, and one that starts itself lets the sockets be read', async () => {
  const { batch: second, done } = gathering();
  const first = new Batch((items) => items.map(second.add, second));
  first.add(1);
  await addOneEachTurn(first, [2]);
  expect(done).toEqual([[1, 2]]);

  let runs = 0;
  const endless = new Batch(() => ++runs < 5 && endless.add(0));
  await addOneEachTurn(endless, [0]);
  expect(runs).toBe(2);
});
