import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';

/** Runs `code` before Standin's first line, and prints `atExit` last. */
function startWith(code, atExit, args = ['--version'], flag = '--inspect-port=0') {
  const preload = join(tempFolder(), 'preload.cjs');
  const prelude = `const inspector = require('node:inspector'); process.on('exit', () => console.log(${atExit}));`;
  writeFileSync(preload, `${prelude}\n${code}`);
  return standin(args, { env: { NODE_OPTIONS: `${flag} --require ${preload}` } });
}

const SIGNAL = "process.kill(process.pid, 'SIGUSR1');";
const DEBUGGER = "inspector.url() ? 'open' : 'closed'";

test("SIGUSR1 does not open the debugger while Standin's modules load", async () => {
  const ended = await startWith(`setImmediate(() => { ${SIGNAL} });`, DEBUGGER);
  expect(ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/closed\n$/), stderr: '' });
});

test('a debugger that SIGUSR1 opened before the first line is closed, and one that was asked for is not', async () => {
  const early = await startWith(`${SIGNAL} while (!inspector.url());`, DEBUGGER);
  expect(early.stderr).toContain('Debugger listening');
  expect(early.stdout).toMatch(/closed\n$/);
  expect((await startWith('', DEBUGGER, undefined, '--inspect=0')).stdout).toMatch(/open\n$/);
});

test.each([
  [['--json', 'serve', '--help'], '32'],
  [['run', '--help', '--', 'npm', 'run', 'serve'], 'undefined'],
])('for %j the size of the thread pool, which children inherit, is %s', async (args, size) => {
  expect((await startWith('', 'process.env.UV_THREADPOOL_SIZE', args)).stdout.split('\n').at(-2)).toBe(size);
});

test('a command that is left with nothing to wait for fails, and says so', async () => {
  const silentInput = `Object.defineProperty(process, 'stdin', { value: new (require('node:stream').Readable)({ read() {} }) });
    process.env.STANDIN_HOME = ${JSON.stringify(tempFolder())};`;
  expect(await startWith(silentInput, "''", ['connect', 'acme', '--host', 'api.acme.test'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('The command stopped before it had finished.'),
  });
});
