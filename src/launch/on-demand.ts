import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { invalid, type Problem, StandinError } from '../errors.ts';
import { expectsVault, findHome, type Home } from '../home.ts';
import { claimHome, type ServerCard } from '../ownership.ts';
import { programFile } from '../package-files.ts';
import { type Lock, tryLock, tryShare } from '../store/lock.ts';

/**
 * Every run shares the lock on this file. A proxy that was started on demand stops once it can take the lock for
 * itself, and keeps it until it is gone. So no run loses its proxy to another's exit, and `kill -9` leaves none behind.
 */
export const leaseFile = (home: Home): string => join(home.folder, 'runs.lock');

export interface Lease {
  /** The home's server. One is started if none is running. */
  server(): Promise<ServerCard>;
  release(): Promise<void>;
}

/** A run must not make a vault, under a master key that the operator may not have meant. */
export function homeWithVault(env: NodeJS.ProcessEnv): Home {
  const home = findHome(env);
  if (expectsVault(home)) return home;
  throw invalid(
    'vault_missing',
    `There is no vault in ${home.folder} yet.`,
    'Start with: standin connect github --agent bot',
  );
}

export async function leaseProxy(home: Home, env: NodeJS.ProcessEnv): Promise<Lease> {
  let share: Lock | undefined = tryShare(leaseFile(home));
  for (; !share; share = tryShare(leaseFile(home))) await sleep(20);
  let card: ServerCard | undefined;
  return {
    async server() {
      for (card = await runningServer(home); !card; card = await runningServer(home)) await startProxy(home, env);
      return card;
    },
    /** The last run waits for the proxy to stop, so that a `standin serve` straight after it finds the home free. */
    async release() {
      share.release();
      if (!card?.onDemand || !isFree(leaseFile(home))) return;
      for (let tries = 0; tries < 150 && !isFree(join(home.folder, 'lock')); tries++) await sleep(20);
    },
  };
}

async function runningServer(home: Home): Promise<ServerCard | undefined> {
  const owner = await claimHome(home);
  if (!owner.server) owner.lock.release();
  return owner.server;
}

function isFree(file: string): boolean {
  const lock = tryLock(file);
  lock?.release();
  return lock !== undefined;
}

/** In a session of its own, out of reach of the Ctrl-C that ends one run. */
async function startProxy(home: Home, env: NodeJS.ProcessEnv): Promise<void> {
  const logFile = join(home.folder, 'on-demand.log');
  const log = openSync(logFile, 'w', 0o600);
  const child = spawn(process.execPath, [programFile('on-demand-server')], {
    env: { UV_THREADPOOL_SIZE: '32', ...env },
    stdio: ['ignore', log, log, 'ipc'],
    detached: true,
  });
  closeSync(log);
  const ended = {
    status: 500,
    code: 'proxy_not_started',
    message: 'The proxy ended as it started.',
    fix: `See ${logFile}`,
  };
  const { problem } = await new Promise<{ problem?: Omit<Problem, 'retriable'> }>((resolve, reject) => {
    child.once('message', resolve).once('error', reject);
    child.once('disconnect', () => resolve({ problem: ended }));
  });
  if (child.connected) child.disconnect();
  child.unref();
  // Another run was quicker, and its proxy will do.
  if (problem && problem.code !== 'already_running')
    throw new StandinError(problem.status, problem.code, problem.message, problem.fix);
}
