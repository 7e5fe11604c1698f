import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellQuote } from '../../src/shell.ts';
import { STANDIN, start } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { runAs, script, shell, startRun } from '../support/launch.ts';
import { scene } from '../support/scene.ts';

const RUN = [process.execPath, STANDIN, 'run'].map(shellQuote).join(' ');

/** An interactive shell on a terminal of its own. */
async function terminal(files = {}) {
  const cwd = tempFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const env = { ...(await scene()).env, HISTFILE: '/dev/null', HOME: tempFolder(), TERM: 'dumb' };
  const { child, output } = start('script', ['-qc', 'bash --norc -i', '/dev/null'], { env, cwd, input: null });
  return async (keys, awaited) => {
    output.stdout = '';
    child.stdin.write(keys);
    await expect.poll(() => output.stdout).toMatch(awaited);
    return output.stdout;
  };
}

test.each([[''], ['--unconfined']])('Ctrl-C arrives once, and Ctrl-Z and fg work %s', async (flag) => {
  const type = await terminal({
    'count.js': `let count = 0;
      process.on('SIGINT', () => { count++; setTimeout(() => console.log('interrupted'), 300); });
      process.stdin.on('data', () => { console.log('count', count); process.exit(3); });
      console.log('terminal', process.stdin.isTTY, process.stdout.isTTY);`,
  });
  await type(`${RUN} ${flag} -- node count.js\n`, /terminal.*true.*true/);
  await type('\x03', /interrupted/);
  await type('\x1a', /Stopped/);
  await type('fg; echo "status $?"\n', /count\.js/);
  expect(await type('\n', /status \d/)).toMatch(/count 1\s+status 3/);
});

test('a shell inside has job control of its own', async () => {
  const type = await terminal();
  await type(`${RUN} -- env 'PS1=in$((1+1))> ' bash --norc -i; echo "status $?"\n`, /in2>/);
  await type("sh -c 'echo up$((1+1)); exec sleep 60'\n", /up2/);
  await type('\x1a', /Stopped/);
  expect(await type('kill -9 %1; disown -a; exit 4\n', /status \d/)).toContain('status 4');
});

test('it cannot type into the terminal', async () => {
  // The second spelling has high bits set, which the kernel ignores.
  const type = await terminal({
    'type.pl': `my $call = ${process.arch === 'x64' ? 16 : 29}; my $key = ' ';
      print join(',', map { syscall($call, 0, $_, $key) < 0 ? $! + 0 : 'typed' } 0x5412, 0x100005412, 0x541c), " done\\n";`,
  });
  expect(await type(`${RUN} -- perl type.pl\n`, /done/)).toContain('1,1,1 done');
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR1'])('%s reaches the command', async (signal) => {
  const waits = script(
    `process.on('${signal}', () => process.exit(42)); setInterval(() => {}, 1000); console.log('ready')`,
  );
  const { child, output, exited } = startRun((await scene()).env, waits);
  await expect.poll(() => output.stdout).toBe('ready\n');
  child.kill(signal);
  expect(await exited).toMatchObject({ code: 42 });
});

test('the command ends the run as it ended, and nothing outlives either', async () => {
  const { env } = await scene();
  // The output closes only once the last process that holds it has gone.
  expect(await runAs(env, shell('sleep 600 & exit 143'))).toMatchObject({ code: 143 });
  expect(await runAs(env, shell('kill -TERM $$'))).toMatchObject({ signal: 'SIGTERM' });
  const { child, output, exited } = startRun(env, shell('sleep 600 & echo ready; wait'));
  await expect.poll(() => output.stdout).toBe('ready\n');
  child.kill('SIGKILL');
  expect(await exited).toMatchObject({ signal: 'SIGKILL' });
});
