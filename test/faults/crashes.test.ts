import { watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/fixtures.ts';
import { Ordeal } from './ordeal.ts';

test('kill -9, again and again, among requests, rotations and the moving of the journal', async () => {
  const ordeal = await Ordeal.begin();
  ordeal.underLoad();
  // Each kill follows a write to one of these, so that it falls inside that work on a machine of any speed.
  for (const file of ['vault.db', 'audit.db-wal', 'audit.anchor']) {
    await ordeal.served(100);
    const watcher = watch(ordeal.files, (_, name) => name.startsWith(file) && ordeal.server.child.kill('SIGKILL'));
    while (!(await ordeal.rotate()));
    expect((await ordeal.server.exited).signal).toBe('SIGKILL');
    watcher.close();
    await ordeal.start();
  }
  await ordeal.served(100);
  await ordeal.expectUnharmed();
  await expect.poll(() => ordeal.operator.requests({ outcome: 'in_flight' })).toEqual([]);
});

/** Loaded into the server. On SIGUSR2 it runs the test's script, as a bug in a dependency would. */
function saboteur() {
  const [preload, script] = ['preload.cjs', 'script.cjs'].map((name) => join(tempFolder(), name));
  writeFileSync(preload, `process.on('SIGUSR2', () => require(${JSON.stringify(script)}));`);
  return { env: { NODE_OPTIONS: `--require ${preload}` }, script };
}

test.each([
  ['an exception', (key) => `throw new Error('no luck with ${key}', { cause: '${key}' })`],
  ['a rejection that is no Error', (key) => `Promise.reject('no luck with ${btoa(key)}')`],
  ['an object that cannot be printed', (key) => `throw { stack: ['no luck'], toString() { throw '${key}'; } }`],
])('%s that holds the key ends the server with the key masked', async (_, code) => {
  const { env, script } = saboteur();
  const ordeal = await Ordeal.begin({ env });
  ordeal.underLoad();
  await ordeal.served(20);
  writeFileSync(script, code(ordeal.key));
  ordeal.server.child.kill('SIGUSR2');
  const ended = await ordeal.server.exited;
  expect.soft(ended.code).toBe(1);
  expect.soft(ended.stderr).toContain('internal_error');
  await ordeal.start();
  await ordeal.expectUnharmed();
});

test('a warning that holds the key is masked', async () => {
  const { env, script } = saboteur();
  const ordeal = await Ordeal.begin({ env });
  writeFileSync(script, `process.emitWarning('no luck with ${ordeal.key}')`);
  ordeal.server.child.kill('SIGUSR2');
  await expect.poll(() => ordeal.server.output.stderr).toContain('no luck with ****');
  await ordeal.expectUnharmed();
});

test("SIGUSR1, which log rotators send, does not open Node's debugger on the keys", async () => {
  const ordeal = await Ordeal.begin({ env: { NODE_OPTIONS: '--inspect-port=0' } });
  ordeal.server.child.kill('SIGUSR1');
  await ordeal.expectUnharmed();
  expect(ordeal.server.output.stderr).not.toContain('Debugger listening');
});
