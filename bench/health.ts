/** How long OneCLI's health route takes to answer under each saturating load: `npm run bench:health`. */
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { standin } from './contenders/standin.ts';
import { Installation } from './rig/installation.ts';
import { stopAllPrograms } from './rig/programs.ts';
import { assembleRig } from './rig/rig.ts';
import { scratchFolder } from './rig/scratch.ts';
import { takeSample } from './sample.ts';
import { workloads } from './workloads.ts';

const SECONDS = 5;
const PAUSE_MS = 20;

/** On a new connection, as a client that asks every five seconds does. */
async function timeOne(url: string): Promise<number> {
  const start = performance.now();
  const [response] = (await once(get(url, { agent: false }), 'response')) as [IncomingMessage];
  await once(response.resume(), 'end');
  if (response.statusCode !== 200) throw new Error(`Health answered ${response.statusCode}.`);
  return performance.now() - start;
}

try {
  const rig = await assembleRig();
  const folder = scratchFolder('standin');
  const route = await standin.start({ api: rig.api, core: rig.cores.proxy, folder });
  const { env } = await new Installation(folder).command<{ env: { ONECLI_URL: string } }>(['onecli', 'enable']);
  const rows: Record<string, object> = {};
  for (const { name, load } of workloads.filter(({ saturates, contenders }) => saturates && !contenders)) {
    await takeSample(rig, route, load, 1);
    let loaded = true;
    const sample = takeSample(rig, route, load, SECONDS).finally(() => {
      loaded = false;
    });
    const times: number[] = [];
    for (; loaded; await sleep(PAUSE_MS)) times.push(await timeOne(`${env.ONECLI_URL}/v1/health`));
    times.sort((a, b) => a - b);
    const at = (share: number): number => Number(times[Math.ceil(share * times.length) - 1]?.toFixed(1));
    const { proven, failed, seconds } = await sample;
    const delays = { 'median ms': at(0.5), 'p99 ms': at(0.99), 'max ms': at(1) };
    rows[name] = { 'load/s': Math.round(proven / seconds), failed, probes: times.length, ...delays };
  }
  console.table(rows);
} finally {
  await stopAllPrograms();
}
