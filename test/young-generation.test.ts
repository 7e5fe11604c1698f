import { expect, test } from 'vitest';
import { run } from './support/cli.ts';

const MODULE = new URL('../src/young-generation.ts', import.meta.url);

/** In a process whose clock moves only as told, so that the machine's speed plays no part. All that it makes survives. */
async function youngMegabytesAt(megabytesPerSecond) {
  const script = `
    import { once } from 'node:events';
    import { setImmediate as nextTurn } from 'node:timers/promises';
    import { getHeapSpaceStatistics } from 'node:v8';
    import { Worker } from 'node:worker_threads';
    import { sizeYoungGenerationByPace } from '${MODULE}';

    let now = 0;
    performance.now = () => now;
    sizeYoungGenerationByPace();
    await once(new Worker('', { eval: true, execArgv: [] }), 'exit');
    const kept = [];
    for (let step = 0; step < 1000; step++, await nextTurn()) {
      for (let count = 0; count < 25; count++) kept.push(new Array(1000).fill(step));
      now += 200 / ${megabytesPerSecond};
    }
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    console.log(Math.round((young.space_used_size + young.space_available_size) / 2 ** 20));`;
  const ended = await run(process.execPath, ['--input-type=module', '--eval', script]);
  expect(ended).toMatchObject({ code: 0, stderr: '' });
  return Number(ended.stdout);
}

test('the young generation stays small while it fills slowly, however much survives', async () => {
  expect(await youngMegabytesAt(20)).toBeLessThanOrEqual(4);
});

test('it grows when it fills fast, up to its limit', async () => {
  expect(await youngMegabytesAt(5000)).toBe(16);
});
