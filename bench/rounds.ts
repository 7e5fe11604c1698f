import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender, Route } from './contenders/contender.ts';
import type { Options } from './options.ts';
import { processSeconds } from './rig/machine.ts';
import type { Rig } from './rig/rig.ts';
import { scratchFolder } from './rig/scratch.ts';
import { type Load, type Sample, takeSample } from './sample.ts';

const WARM_UP_SECONDS = 4;
/** The direct route is only a reference, so it gets less of the time. */
const DIRECT_SECONDS = 0.75;
const SINGLE_EXCHANGE_LIMIT_SECONDS = 120;

/** By contender, one sample a round. */
export type Samples = Map<string, Sample[]>;

/** The control: were a placeholder enough for the API, counting proofs would show nothing. */
export async function confirmKeyIsNeeded(rig: Rig): Promise<void> {
  const load: Load = { protocol: 'http1', tunnels: 1, replyBytes: 0, once: true };
  const { proven, firstFailure } = await takeSample(rig, { caFile: rig.api.caFile }, load, 10);
  if (proven > 0 || firstFailure !== 'status 401') {
    throw new Error(`The mock API should refuse a placeholder with 401, but gave: ${firstFailure ?? 'no refusal'}`);
  }
}

/** Starts each contender afresh, warms it up, then lets them take turns so that drift in the machine hits all alike. */
export async function runRounds(rig: Rig, load: Load, contenders: Contender[], options: Options): Promise<Samples> {
  const entrants: { name: string; route: Route; samples: Sample[] }[] = [];
  for (const { name, start } of contenders) {
    const route = await start({ api: rig.api, core: rig.cores.proxy, folder: scratchFolder(name) });
    entrants.push({ name, route, samples: [] });
  }
  const programs = entrants.flatMap(({ route }) => route.proxy?.program ?? []);
  const sampleAlone = async (route: Route, seconds: number) => {
    await untilQuiet(programs.map((program) => program.pid));
    const length = route.proxy || load.once ? seconds : Math.min(seconds, DIRECT_SECONDS);
    const sample = await takeSample(rig, route, load, length);
    await sleep((route.lagSeconds ?? 0) * 1000);
    return sample;
  };

  if (load.once || load.fresh) {
    const seconds = load.once ? SINGLE_EXCHANGE_LIMIT_SECONDS : options.seconds * options.rounds;
    for (const { route, samples } of entrants) samples.push(await sampleAlone(route, seconds));
  } else {
    for (const { route } of entrants) if (route.proxy) await sampleAlone(route, WARM_UP_SECONDS);
    for (let round = 0; round < options.rounds; round++) {
      const first = round % entrants.length;
      for (const { route, samples } of [...entrants.slice(first), ...entrants.slice(0, first)]) {
        samples.push(await sampleAlone(route, options.seconds));
      }
    }
  }
  await Promise.all(programs.map((program) => program.stop()));
  return new Map(entrants.map(({ name, samples }) => [name, samples]));
}

/** The proxies share a core: work that one put off must not run in the next one's turn. */
async function untilQuiet(pids: number[]): Promise<void> {
  const used = () => pids.reduce((sum, pid) => sum + processSeconds(pid), 0);
  for (const deadline = Date.now() + 5000; Date.now() < deadline;) {
    const before = used();
    await sleep(50);
    if (used() === before) return;
  }
}
