import { STANDIN, start } from './cli.ts';
import { tempFolder } from './fixtures.ts';

/** Starts `standin run` on the vault in `env`, from a fresh folder unless `cwd` is given. */
export function startRun(env, command, { flags = [], ...options } = {}) {
  const args = [STANDIN, 'run', ...flags, '--', ...command];
  return start(process.execPath, args, { cwd: tempFolder(), ...options, env: { ...env, ...options.env } });
}

export const runAs = (env, command, options) => startRun(env, command, options).exited;

/** A Node script, with top-level `await`. */
export const script = (source, ...args) => [process.execPath, '--input-type=module', '-e', source, ...args];

export const shell = (source, ...args) => ['/bin/sh', '-c', source, 'sh', ...args];

/** Fetches each URL it reads, knowing nothing of proxies, and prints the status or the error's code. */
export const FETCH_EACH_LINE = script(`
  console.log('ready');
  for await (const url of (await import('node:readline')).createInterface(process.stdin)) {
    const headers = { Authorization: 'Bearer placeholder' };
    console.log(await fetch(url, { headers }).then(({ status }) => status, ({ cause }) => cause.code));
  }`);

/** Says a line to a running program, and gives the line it answers with. */
export function ask({ child }, line) {
  const answer = new Promise((resolve) => child.stdout.once('data', (text) => resolve(text.trim())));
  child.stdin.write(`${line}\n`);
  return answer;
}
