import { createHook } from 'node:async_hooks';
import { Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { holdYoungGeneration, sizeYoungGenerationByPace } from './young-generation.ts';

const IDLE_MS = 5 * 60_000;

/**
 * Start-up runs once, and is no sign of load. Optimising its code and enlarging the heap for it would leave an idle
 * server 20 MB larger.
 */
export function tuneV8ForStartUp(): void {
  setFlagsFromString('--no-opt');
  holdYoungGeneration();
}

/** Settings of V8 for a server. None changes what the code does, and each was kept for what the benchmark showed. */
export function tuneV8ForServing(): void {
  collectWhatStartUpLeft();
  setFlagsFromString('--opt');
  // While the first requests wait for a connection, V8 concludes that requests are long-lived, and from then on puts
  // them where only a full collection frees them. That costs a tenth of the throughput.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // A request passes through many small functions, most of them Node's. Inlining more of them saves 4% of its cost.
  setFlagsFromString('--max-inlined-bytecode-size=1000 --max-inlined-bytecode-size-cumulative=3000');
  // After 8 idle seconds V8 would shrink the heap, and discard the optimised code with it. Agents often pause longer
  // than that, and the first seconds of each burst would run a third slower.
  setFlagsFromString(`--memory-reducer-delay-ms=${IDLE_MS}`);
  // After an idle spell V8 leaves the heap so little room that the spent buffers of a large body fill it. It then
  // runs one full collection after another, and an upload goes at half the speed.
  setFlagsFromString('--heap-growing-percent=200');
  // On one core, the collector's helper threads only take turns with the thread that waits for them.
  if (availableParallelism() === 1) setFlagsFromString('--no-parallel-scavenge --no-concurrent-array-buffer-sweeping');
  sizeYoungGenerationByPace();
  keepOneTick();
  varySocketOptions();
}

/** V8 would wait for half a minute of idleness. A script can ask only through `gc`, which a new context is given. */
function collectWhatStartUpLeft(): void {
  setFlagsFromString('--expose-gc');
  const collect: NodeJS.GCFunction = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  collect({ type: 'major', execution: 'sync', flavor: 'last-resort' });
}

const kept: object[] = [];

/**
 * A full collection on an idle server finds no record of `process.nextTick` alive, and V8 forgets their shape. From
 * then on it builds each one the slow way, and a request needs several. One that stays alive prevents that.
 */
function keepOneTick(): void {
  const hook = createHook({ init: (_id, _type, _trigger, tick) => void kept.push(tick) }).enable();
  process.nextTick(() => {});
  hook.disable();
}

/**
 * `net.Socket` copies its options and adds to the copy. Until V8 has seen many shapes of them, it gives each copy
 * hidden classes of its own, and a new tunnel costs a tenth more. These sockets are never connected.
 */
function varySocketOptions(): void {
  for (let shape = 0; shape < 32; shape++) new Socket({ [`unused${shape}`]: true });
}
