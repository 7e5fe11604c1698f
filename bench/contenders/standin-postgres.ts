import { randomBytes } from 'node:crypto';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import { scratchFolder } from '../rig/scratch.ts';
import type { Contender } from './contender.ts';
import { standinWith } from './standin.ts';

const DEBIAN = '/usr/lib/postgresql';
/** PostgreSQL refuses to run as root. */
const OWNER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

/** Debian keeps the server's programs off the PATH. */
function program(name: string): string {
  const version = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort().at(-1) : undefined;
  return version ? join(DEBIAN, version, 'bin', name) : findProgram(name, 'postgresql');
}

/** With its default settings. Like the benchmark itself, it runs on the load generator's core. Gives its URL. */
async function startPostgres(): Promise<string> {
  const folder = scratchFolder('postgres');
  if (OWNER) chownSync(folder, OWNER.uid, OWNER.gid);
  const options = { ...OWNER, cwd: folder };
  await run(
    program('initdb'),
    ['-U', 'standin', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync', 'data'],
    options,
  );
  const port = await freePort();
  const flags = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', ''];
  await untilListening(new Program(program('postgres'), flags, options), port);
  // It listens a moment before it lets anyone in.
  await sleep(1000);
  return `postgres://standin@127.0.0.1:${port}/postgres`;
}

/** One replica, with its vault and its audit trail in PostgreSQL. */
export const standinPostgres: Contender = {
  ...standinWith('standin-postgres', {
    env: async () => ({
      STANDIN_DATABASE_URL: await startPostgres(),
      STANDIN_MASTER_KEY: randomBytes(32).toString('base64'),
    }),
  }),
  optional: true,
  version: () => run(program('postgres'), ['--version']),
};
