import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts } from './ports.ts';

const DEBIAN = '/usr/lib/postgresql';

/** Debian keeps the server's programs off PATH. */
const program = (name) => (existsSync(DEBIAN) ? join(DEBIAN, readdirSync(DEBIAN).sort().at(-1), 'bin', name) : name);

/** PostgreSQL refuses to run as root. */
const OWNER = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};

export const psql = (url, statements) =>
  execFileSync(program('psql'), ['-XAtq', '-v', 'ON_ERROR_STOP=1', '-c', statements, url], {
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();

/** A new, empty database in the cluster that `url` is in. */
export function newDatabase(url, options = '') {
  const name = `test_${randomBytes(8).toString('hex')}`;
  psql(url, `create database ${name} ${options}`);
  return new URL(name, url).href;
}

/** A cluster of the tests' own, on loopback. It does not sync, since only its processes are killed and not the machine. */
export async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), 'standin-postgres-'));
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')];
  const password = randomBytes(12).toString('hex');
  const [port] = await freePorts(1);
  writeFileSync(passwordFile, password);
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  const options = { ...OWNER, cwd: folder, stdio: 'ignore' };
  const setup = [
    '-U',
    'standin',
    '--pwfile',
    passwordFile,
    '-A',
    'scram-sha-256',
    '-E',
    'UTF8',
    '--no-locale',
    '--no-sync',
  ];
  execFileSync(program('initdb'), [...setup, data], { ...options, stdio: 'pipe' });

  const url = `postgres://standin:${password}@127.0.0.1:${port}/postgres`;
  const settings = [
    'listen_addresses=127.0.0.1',
    `port=${port}`,
    'unix_socket_directories=',
    'fsync=off',
    'max_connections=200',
  ];
  let server;
  const isUp = () => server.exitCode === null && server.signalCode === null;
  const answers = () => {
    try {
      return psql(url, 'select 1') === '1';
    } catch {
      return false;
    }
  };
  const start = async () => {
    for (const until = Date.now() + 30_000; Date.now() < until; await sleep(100)) {
      // After a kill it ends at once, for as long as one of the old processes is still there.
      if (!server || !isUp())
        server = spawn(program('postgres'), ['-D', data, ...settings.flatMap((one) => ['-c', one])], options);
      if (answers()) return;
    }
    throw new Error('PostgreSQL did not start.');
  };
  await start();
  return {
    url,
    password,
    start,
    /** `kill -9` of the server and of each of its processes. */
    async kill() {
      server.kill('SIGSTOP');
      const children = readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8').match(/\d+/g);
      for (const pid of [...children, server.pid]) process.kill(Number(pid), 'SIGKILL');
      await once(server, 'exit');
    },
    async stop() {
      if (isUp() && server.kill('SIGQUIT')) await once(server, 'exit');
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
