import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { serve } from '../support/cli.ts';
import { newSharing } from '../support/engine.ts';
import { tempFolder } from '../support/fixtures.ts';
import { psql } from '../support/postgres.ts';
import { revisionAt, startStandin } from '../support/standin.ts';

/** One database, and the means to put more replicas and commands on it, each with a new home. */
export function fleet(cluster) {
  const sharing = newSharing(cluster);
  const newEnv = (more) => ({ ...sharing, STANDIN_HOME: tempFolder(), ...more });
  return {
    url: sharing.STANDIN_DATABASE_URL,
    newEnv,
    sql: (statements) => psql(sharing.STANDIN_DATABASE_URL, statements),
    inProcess: (more, options) => startStandin({ env: newEnv(more), ...options }),
    asProcess: (more) => serve({ env: newEnv(more) }),
  };
}

export const readiness = async ({ adminUrl }) => (await (await fetch(`${adminUrl}/ready`)).json()).status;

export const caughtUp = async (replica, leader) =>
  expect.poll(() => revisionAt(replica)).toBe(await revisionAt(leader));

export async function killed({ child, exited }) {
  child.kill('SIGKILL');
  await exited;
}

/** A way to the database that can go silent: it then drops every byte, and closes nothing. */
export async function unreliableWay(url) {
  const { port } = new URL(url);
  const way = { silent: false };
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    let isLost = false;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => way.silent || isLost || to.destroy());
      from.on('data', (bytes) => {
        isLost ||= way.silent;
        if (!isLost) to.write(bytes);
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(way, {
    env: { STANDIN_DATABASE_URL: Object.assign(new URL(url), { port: server.address().port }).href },
  });
}
