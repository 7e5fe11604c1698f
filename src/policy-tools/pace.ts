import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 2;

/** Gives a function to await between the steps of a long job, so that the job shares its thread with the proxy. */
export function pacer(): () => Promise<void> | undefined {
  let sliceEnds = performance.now() + SLICE_MS;
  const rest = async (): Promise<void> => {
    await nextTurn();
    sliceEnds = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < sliceEnds ? undefined : rest());
}
