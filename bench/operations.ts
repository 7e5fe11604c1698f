/** What an operator waits for: `npm run bench:operations`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './median.ts';
import { crowd } from './rig/crowd.ts';
import { Installation } from './rig/installation.ts';
import { newKey } from './rig/keys.ts';
import { chooseCores, describeMachine, residentBytes } from './rig/machine.ts';
import { stopAllPrograms } from './rig/programs.ts';
import { scratchFolder } from './rig/scratch.ts';

const RUNS = 9;
/** V8 gives back what start-up left behind only once it has seen the process idle for a while. */
const SETTLE_MS = 30_000;

async function medianMs<T>(work: () => Promise<T>, after?: (made: T) => Promise<void>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now();
    const made = await work();
    times.push(performance.now() - began);
    await after?.(made);
  }
  return Math.round(median(times));
}

async function measure(fill?: typeof crowd): Promise<Record<string, number>> {
  const standin = new Installation(scratchFolder('operations'));
  await standin.command(['connect', 'bench', '--host', 'api.bench.test', '--agent', 'bench'], newKey());
  await fill?.(standin);
  const serve = () => standin.serve(chooseCores().proxy);
  const start = await medianMs(serve, ({ program }) => program.stop());

  const { program, adminUrl } = await serve();
  const resident = (): number => Math.round(residentBytes(program.pid) / 1e6);
  const fresh = resident();
  await sleep(SETTLE_MS);
  const idle = resident();
  const { token } = await standin.command<{ token: string }>(['admin', 'token']);
  const call = async (operation: string, input: object) => {
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(`${adminUrl}/admin/${operation}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(input),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
  };
  const figures = {
    'start on one core, ms': start,
    'just started, MB': fresh,
    'idle server, MB': idle,
    'API secret.rotate, ms': await medianMs(() => call('secret.rotate', { name: 'bench', value: newKey() })),
    'standin rotate, ms': await medianMs(() => standin.command(['rotate', 'bench'], newKey())),
    'standin status, ms': await medianMs(() => standin.command(['status'])),
    'standin secret list, ms': await medianMs(() => standin.command(['secret', 'list'])),
    'standin env, ms': await medianMs(() => standin.command(['env', '--agent', 'bench'])),
  };
  await program.stop();
  return figures;
}

try {
  console.log(`${describeMachine()}, Node ${process.versions.node}. Times are the median of ${RUNS}.`);
  const [small, large] = [await measure(), await measure(crowd)];
  const row = (name: string) => [name, { '1 secret': small[name], '10,000 secrets, 1,000 agents': large[name] }];
  console.table(Object.fromEntries(Object.keys(small).map(row)));
} finally {
  await stopAllPrograms();
}
