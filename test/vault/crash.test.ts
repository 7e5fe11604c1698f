import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { homeWith } from '../support/backups.ts';
import { standin } from '../support/cli.ts';
import { killedAt, nodeKilledAt } from '../support/crashes.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { operatorOf } from '../support/standin.ts';

/** Connects secrets without end, and prints the name of each once it is stored. */
const WRITER = `
  import { callAdmin } from ${JSON.stringify(new URL('../../src/admin/client.ts', import.meta.url))};
  for (let count = 0; ; count++) {
    const name = 's' + count;
    await callAdmin(process.env, 'secret.connect', { name, value: 'value-of-' + name, hosts: ['a.test'], agents: ['bot'] });
    console.log(name);
  }`;

// The counts fall in the first start and in the writes after it.
test.each([2, 5, 10, 20, 35, 60, 110])(
  'kill -9 after %i changes to the folder leaves a vault that opens',
  async (count) => {
    const env = { STANDIN_HOME: tempFolder() };
    const { signal, stdout, stderr } = await nodeKilledAt(
      count,
      ['--import=tsx', '--input-type=module', '-e', WRITER],
      { env },
    );
    expect({ signal, stderr }).toEqual({ signal: 'SIGKILL', stderr: '' });

    const { secrets } = await operatorOf(env).admin('secret.list');
    expect(secrets.map(({ name }) => name)).toEqual(expect.arrayContaining(stdout.match(/\w+/g) ?? []));
    for (const { agents } of secrets) expect(agents).toEqual(['bot']);
  },
);

test('kill -9 at random points in rotate leaves the old version or the new one', async () => {
  const attempt = async (count) => {
    const env = await homeWith('acme');
    const { changes } = await killedAt(count, ['rotate', 'acme'], { env, input: newKey() });
    // Opening the vault verifies every row, and unseals every version.
    const { versions } = await operatorOf(env).admin('secret.show', { name: 'acme' });
    expect([[1], [1, 2]], `killed at change ${count}`).toContainEqual(versions.map(({ number }) => number));
    return changes;
  };
  const changes = await attempt(Infinity);
  await Promise.all([1, 2, 3].map(() => attempt(randomInt(changes) + 1)));
});

test('commands that race on a new home with no server all take effect', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const names = ['a', 'b', 'c', 'd'];
  const results = await Promise.all(names.map((name) => standin(['agent', 'add', name], { env })));
  expect(results).toMatchObject(names.map(() => ({ code: 0, stderr: '' })));
  expect((await operatorOf(env).admin('agent.list')).agents.map(({ name }) => name)).toEqual(names);
});
