import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/**
 * Of one half. Node allows four times that, and is no faster for it. A burst within one turn of the event loop can
 * still take it past this.
 */
const MOST_BYTES = 16 * 1024 * 1024;
/** A collection takes about half a millisecond, so at this pace they cost 2% of a core. */
const MS_BETWEEN_COLLECTIONS = 25;
/** Enough that one burst does not count as a pace. */
const COLLECTIONS_JUDGED = 16;

const growBy = (factor: number): void => setFlagsFromString(`--semi-space-growth-factor=${factor}`);

/** The factor holds for every thread. So those that start from now on begin at a size that suits the audit thread. */
export function holdYoungGeneration(): void {
  setFlagsFromString('--min-semi-space-size=2');
  growBy(1);
}

/**
 * V8 enlarges the young generation when much of it survives. Here that means that connections are being opened, and
 * they outlive one of any size. So it is sized by how fast it fills instead, which saves 24 MB on all but a very busy
 * server. V8 takes a size only from the command line, but the factor by which it next grows at any time.
 */
export function sizeYoungGenerationByPace(): void {
  let [since, filledBytes, collections] = [performance.now(), 0, 0];
  let wantedBytes = 0;
  growBy(1);
  new PerformanceObserver((list) => {
    const [now, bytes, count] = [performance.now(), youngBytes(), list.getEntries().length];
    filledBytes += bytes * count;
    collections += count;
    if (collections >= COLLECTIONS_JUDGED) {
      wantedBytes = Math.min(MOST_BYTES, (filledBytes / (now - since)) * MS_BETWEEN_COLLECTIONS);
      [since, filledBytes, collections] = [now, 0, 0];
    }
    // Each time, because V8 puts it back to 2 whenever a thread starts.
    growBy(Math.max(1, upToPowerOfTwo(wantedBytes) / bytes));
  }).observe({ type: 'gc' });
}

const upToPowerOfTwo = (bytes: number): number => 2 ** Math.ceil(Math.log2(bytes));

/** Rounded up, because V8 leaves out the headers of its pages. */
function youngBytes(): number {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  return young ? upToPowerOfTwo(young.space_used_size + young.space_available_size) : MOST_BYTES;
}
