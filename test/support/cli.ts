import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { onEngine } from './engine.ts';
import { tempFolder } from './fixtures.ts';
import { oneOrTwo, operatorOf } from './standin.ts';

export const STANDIN = fileURLToPath(new URL('../../dist/standin.cjs', import.meta.url));

/** Starts a program with only `env` and PATH. `output` fills as it runs. */
export function start(command, args, { env = {}, input = '', ...options } = {}) {
  const child = spawn(command, args, { env: { PATH: process.env.PATH, ...onEngine(env) }, ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, output, exited };
}

export const run = (command, args, options) => start(command, args, options).exited;

/** The built command, as a user runs it. */
export const standin = (args, options) => run(process.execPath, [STANDIN, ...args], options);

/** The built server, as a process of its own. `under` is a command to run it with, such as `prlimit`. */
export const serve = ({ env = { STANDIN_HOME: tempFolder() }, flags = [], under = [] } = {}) =>
  oneOrTwo(env, (env, publicUrl) =>
    publicUrl ? startProcess(env, ['--public-url', publicUrl], []) : startProcess(env, flags, under),
  );

async function startProcess(env, flags, under) {
  const ports = ['--proxy', '127.0.0.1:0', '--admin', '127.0.0.1:0'];
  const [command, ...args] = [...under, process.execPath, STANDIN, 'serve', ...ports, '--json', ...flags];
  const server = start(command, args, { env });
  const failed = server.exited.then(({ stderr }) => Promise.reject(new Error(`serve ended: ${stderr}`)));
  const [ready] = await Promise.race([once(server.child.stdout, 'data'), failed]);
  return { ...server, ...JSON.parse(ready).data, ...operatorOf(env), env, home: env.STANDIN_HOME };
}
