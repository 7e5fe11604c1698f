/** How fast a long audit trail is written, queried, verified and exported: `npm run bench:audit`. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { callAdmin } from '../../src/admin/client.ts';
import type { InputOf } from '../../src/admin/perform.ts';
import { ENTRY } from '../rig/installation.ts';
import { describeMachine, processSeconds, residentBytes } from '../rig/machine.ts';
import { listenOnLoopback } from '../rig/ports.ts';
import { Program, stopAllPrograms } from '../rig/programs.ts';
import { scratchFolder } from '../rig/scratch.ts';
import { fill } from './fill.ts';
import { parseRecordsOption } from './records-option.ts';

const REPEATS = 7;
const hoursAgo = (hours: number): string => new Date(Date.now() - hours * 3_600_000).toISOString();

const PAGES: Record<string, InputOf<'audit.list'>> = {
  'no filter': {},
  'a common agent': { agent: 'agent-3' },
  'an agent with one record': { agent: 'rare' },
  'a host with one record': { host: 'h199.test' },
  'a common outcome': { outcome: 'forwarded' },
  'a common outcome, 1,000 records': { outcome: 'forwarded', limit: 1000 },
  'an old version of a secret': { secret: 'key-7', version: 1 },
  'a common agent and host that never meet': { agent: 'agent-3', host: 'api.service-30.test' },
  'agent, host and a rare outcome': { agent: 'agent-3', host: 'api.service-7.test', outcome: 'failed' },
  'a code, in one past hour': { code: 'host_not_allowed', since: hoursAgo(13), until: hoursAgo(12) },
};

const records = parseRecordsOption();
const env = { PATH: process.env.PATH, STANDIN_HOME: scratchFolder('audit') };
const report = (label: string, figures: string): void => console.log(`${label.padEnd(50)}${figures}`);
const quantile = (values: number[], share: number): string =>
  (values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? 0).toFixed(1);

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function timeCall(label: string, work: () => Promise<number>): Promise<void> {
  const times: number[] = [];
  let found = 0;
  while (times.length < REPEATS) times.push(await timed(async () => (found = await work())));
  report(label, `median ${quantile(times, 0.5)} ms, slowest ${quantile(times, 1)} ms (${found} records)`);
}

/** Zero for a command that has just ended. */
const residentMegabytes = (pid: number): number => residentBytes(pid) / 2 ** 20 || 0;

/** Runs a command while an agent makes one request after another. */
async function timeCommand(args: string[], serverPid: number, request: () => Promise<void>): Promise<void> {
  const child = spawn(process.execPath, [ENTRY, ...args], { env, stdio: ['ignore', 'ignore', 'inherit'] });
  const waits: number[] = [];
  const peak = { server: 0, command: 0 };
  const cpuBefore = processSeconds(serverPid);
  const ms = await timed(async () => {
    while (child.exitCode === null && child.signalCode === null) {
      peak.command = Math.max(peak.command, residentMegabytes(child.pid as number));
      peak.server = Math.max(peak.server, residentMegabytes(serverPid));
      waits.push(await timed(request));
      await sleep(20);
    }
  });
  if (child.exitCode !== 0) throw new Error(`standin ${args.join(' ')} failed.`);
  const cpu = processSeconds(serverPid) - cpuBefore;
  report(args.join(' '), `${(ms / 1000).toFixed(1)} s, ${cpu.toFixed(1)} s of the server's CPU`);
  report('  peak memory', `server ${peak.server.toFixed(0)} MB, command ${peak.command.toFixed(0)} MB`);
  report('  requests meanwhile', `median ${quantile(waits, 0.5)} ms, p99 ${quantile(waits, 0.99)} ms`);
}

/** Gives a function that makes one request through the proxy, to a server of its own on loopback. */
async function agentOf(proxyUrl: string): Promise<() => Promise<void>> {
  const api = createServer((_, response) => response.end('ok')).unref();
  const host = `127.0.0.1:${await listenOnLoopback(api)}`;
  await callAdmin(env, 'agent.add', { agent: 'probe' });
  await callAdmin(env, 'agent.allow', { agent: 'probe', rule: { host, action: 'allow', private: true } });
  const { token } = await callAdmin(env, 'agent.access', { agent: 'probe' });
  const headers = { Host: host, 'Proxy-Authorization': `Basic ${btoa(`probe:${token}`)}` };
  return async () => {
    const [response] = await once(get(proxyUrl, { path: `http://${host}/`, headers }), 'response');
    if (response.statusCode !== 200) throw new Error(`A proxied request got ${response.statusCode}.`);
    await once(response.resume(), 'end');
  };
}

try {
  console.log(`${describeMachine()}, Node ${process.versions.node}`);
  const { cpuMicroseconds } = await fill(env, records);
  const bytes = statSync(join(env.STANDIN_HOME, 'audit.db')).size / records;
  report(`${records} records`, `${cpuMicroseconds.toFixed(1)} µs of CPU and ${bytes.toFixed(0)} bytes each`);

  const ports = ['--proxy', '127.0.0.1:0', '--admin', '127.0.0.1:0'];
  const server = new Program(process.execPath, [ENTRY, 'serve', ...ports, '--json'], { env });
  const { data } = await server.next<{ data: { proxyUrl: string } }>();
  for (const [label, filter] of Object.entries(PAGES))
    await timeCall(`page: ${label}`, async () => (await callAdmin(env, 'audit.list', filter)).records.length);
  await timeCall('summary: the last day', async () => (await callAdmin(env, 'audit.summary', {})).total);
  const range = { since: hoursAgo(22.4), until: hoursAgo(0.1) };
  await timeCall('summary: a ragged range', async () => (await callAdmin(env, 'audit.summary', range)).total);

  const request = await agentOf(data.proxyUrl);
  await timeCommand(['audit', 'verify'], server.pid, request);
  await timeCommand(['audit', 'export'], server.pid, request);
} finally {
  await stopAllPrograms();
}
