import { readdirSync, readFileSync } from 'node:fs';
import { cpus, release, totalmem } from 'node:os';

/** USER_HZ, the unit of CPU time in /proc. */
const TICKS_PER_SECOND = 100;

export interface Cores {
  proxy: number;
  /** Shared by the load generator, the mock API and this harness. */
  load: number;
}

export function describeMachine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus()[0]?.model.trim()}, ${cpus().length} cores, ${memory}, Linux ${release()}`;
}

/** Two of the cores this process may use, avoiding two threads of one physical core where it can. */
export function chooseCores(): Cores {
  if (process.platform !== 'linux') throw new Error('The benchmark needs Linux, to pin programs to cores.');
  const [load, ...others] = expandCoreList(statusField('self', 'Cpus_allowed_list'));
  if (load === undefined || others[0] === undefined) throw new Error('The benchmark needs two cores.');
  const siblings = expandCoreList(readIfPresent(`/sys/devices/system/cpu/cpu${load}/topology/thread_siblings_list`));
  return { load, proxy: others.find((core) => !siblings.includes(core)) ?? others[0] };
}

/** CPU time used so far by a process, its threads and its living descendants. */
export function processSeconds(pid: number): number {
  const stat = readIfPresent(`/proc/${pid}/stat`);
  if (!stat) return 0;
  const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12);
  const own = (Number(user) + Number(system)) / TICKS_PER_SECOND;
  return childrenOf(pid).reduce((sum, child) => sum + processSeconds(child), own);
}

/** Time for which a core has had nothing to do. */
export function idleSeconds(core: number): number {
  const line = readFileSync('/proc/stat', 'utf8').match(new RegExp(`^cpu${core} (.*)`, 'm'));
  const [idle, waitingForDisk] = (line?.[1] ?? '').split(' ').slice(3);
  return (Number(idle) + Number(waitingForDisk)) / TICKS_PER_SECOND;
}

export const residentBytes = (pid: number): number => Number.parseInt(statusField(pid, 'VmRSS'), 10) * 1024;

/** The high-water mark of resident memory (VmHWM), summed over a process and its living descendants. */
export function peakResidentBytes(pid: number): number {
  const own = (Number.parseInt(statusField(pid, 'VmHWM'), 10) || 0) * 1024;
  return childrenOf(pid).reduce((sum, child) => sum + peakResidentBytes(child), own);
}

function childrenOf(pid: number): number[] {
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((thread) => readIfPresent(`/proc/${pid}/task/${thread}/children`).match(/\d+/g) ?? [])
    .map(Number);
}

function statusField(pid: number | 'self', name: string): string {
  return readIfPresent(`/proc/${pid}/status`).match(new RegExp(`^${name}:\\s*(.*)`, 'm'))?.[1] ?? '';
}

function expandCoreList(list: string): number[] {
  return [...list.matchAll(/(\d+)(?:-(\d+))?/g)].flatMap(([, first, last = first]) =>
    Array.from({ length: Number(last) - Number(first) + 1 }, (_, offset) => Number(first) + offset),
  );
}

function readIfPresent(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
