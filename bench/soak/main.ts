/** Mixed traffic at a fixed rate, to show whether memory and descriptors stay flat: `npm run bench:soak -- MINUTES`. */
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { callAdmin } from '../../src/admin/client.ts';
import { messageOf } from '../../src/errors.ts';
import { KEEP_ALIVE_MS } from '../../src/proxy/upstream/link.ts';
import { createAuthority, issueForLocalhost } from '../rig/certificates.ts';
import { ENTRY, Installation } from '../rig/installation.ts';
import { newKey } from '../rig/keys.ts';
import { describeMachine, processSeconds } from '../rig/machine.ts';
import { Program, stopAllPrograms } from '../rig/programs.ts';
import { scratchFolder } from '../rig/scratch.ts';
import { startApi } from './api.ts';
import { Client } from './client.ts';
import { type Activity, type Admin, mixOf, rulesFor } from './mix.ts';

const PROBE = fileURLToPath(new URL('probe.cjs', import.meta.url));
const STUCK_MS = 60_000;
const megabytes = (bytes: number): number => Math.round(bytes / 1e5) / 10;

let failures = 0;
function fail(cause: string): void {
  failures++;
  console.error(cause);
}

/** Starts each turn on time, whether or not the one before it has ended. */
async function drive({ name, perSecond, run }: Activity, began: number, seconds: number): Promise<void> {
  const running = new Set<Promise<unknown>>();
  for (let turn = 0; turn < perSecond * seconds; turn++) {
    await sleep(Math.max(0, began + (turn * 1000) / perSecond - Date.now()));
    const stuck = sleep(STUCK_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('it never ended')));
    const ended: Promise<unknown> = Promise.race([run(turn), stuck])
      .catch((error) => fail(`${name}: ${messageOf(error).slice(0, 200)}`))
      .finally(() => running.delete(ended));
    running.add(ended);
  }
  await Promise.all(running);
}

async function soak(minutes: number): Promise<void> {
  const standin = new Installation(scratchFolder('soak'));
  const admin: Admin = (name, input) => callAdmin(standin.env, name, input);
  const folder = scratchFolder('certificates');
  const authority = await createAuthority(folder);
  const api = await startApi(await issueForLocalhost(folder, authority));
  // At its default size this cache would take half an hour to fill, and look like a leak meanwhile.
  const serve = ['serve', '--proxy', '0', '--admin', '0', '--limit', 'cachedCertificates=32', '--json'];
  const server = new Program(process.execPath, ['--expose-gc', '-r', PROBE, ENTRY, ...serve], { env: standin.env });
  await server.next();
  const trust = { allowPrivate: true, upstreamCa: readFileSync(authority.certFile, 'utf8') };
  await admin('secret.connect', { name: 'soak', value: newKey(), hosts: [api.host], agents: ['soak'], ...trust });
  await admin('policy.apply', { policy: { name: 'soak', rules: rulesFor(api.host) }, agents: ['soak'] });
  const client = new Client(await admin('agent.access', { agent: 'soak' }), api.host);

  const report = async (when: string): Promise<void> => {
    process.kill(server.pid, 'SIGUSR2');
    const { resident, heap } = await server.next<{ resident: number; heap: number }>();
    const descriptors = readdirSync(`/proc/${server.pid}/fd`).length;
    const cpu = Math.round(processSeconds(server.pid));
    console.log(
      `| ${[when, megabytes(resident), megabytes(heap), descriptors, cpu, api.seen, failures].join(' | ')} |`,
    );
  };
  console.log('| Minute | RSS, MB | Heap, MB | Descriptors | CPU so far, s | Requests at the API | Failures |');
  await report('0');
  const began = Date.now();
  const traffic = Promise.all(mixOf(client, admin).map((activity) => drive(activity, began, minutes * 60)));
  for (let minute = 1; minute <= minutes; minute++) {
    await sleep(began + minute * 60_000 - Date.now());
    await report(String(minute));
  }
  await traffic;
  client.close();
  // Long enough for unused connections to the API to be closed.
  await sleep(KEEP_ALIVE_MS + 5000);
  await report('Idle');

  const { records } = await admin('audit.list', { outcome: 'in_flight' });
  if (records.length > 0) fail(`${records.length} records are still in flight`);
  const { versions } = await admin('secret.show', { name: 'soak' });
  const uses = versions.flatMap(({ usedBy }) => usedBy).reduce((sum, { requests }) => sum + requests, 0);
  console.log(`The API saw ${api.seen} requests, and the trail has ${uses} that carried the key.`);
  if (uses < api.seen) fail('the trail lacks requests that the API saw');
  console.log('audit verify:', JSON.stringify(await standin.command(['audit', 'verify'])));
}

try {
  const minutes = Number(process.argv[2] ?? 10);
  if (!Number.isInteger(minutes) || minutes < 1) throw new Error('Give the length in whole minutes, such as 10.');
  console.log(`${describeMachine()}, Node ${process.versions.node}.`);
  await soak(minutes);
} catch (error) {
  fail(messageOf(error));
}
await stopAllPrograms();
process.exit(failures === 0 ? 0 : 1);
