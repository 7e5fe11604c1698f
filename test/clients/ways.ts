import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { STANDIN, standin, start } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockFlags } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

export const FOLDER = dirname(fileURLToPath(import.meta.url));
const PATH = [join(FOLDER, '.venv/bin'), dirname(process.execPath), process.env.PATH].join(delimiter);

/** A server with a new key bound to one mock, and agent "bot" with a new home and working folder. */
export async function connected(mock, { name = 'api.localhost', service = 'acme', ...options } = {}) {
  let client;
  const printed = (text) =>
    new Promise((resolve) => {
      const look = () => client.output.stdout.includes(text) && resolve();
      client.child.stdout.on('data', look);
      look();
    });
  const api = await mock({ name, printed, ...options });
  const server = await startStandin({ env: { HOME: tempFolder() } });
  const { env } = server;
  const cwd = tempFolder();

  async function command(args, input) {
    const result = await standin(args, { env, input });
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout;
  }
  const key = newKey();
  await command(['connect', service, '--host', api.host, ...mockFlags(), '--agent', 'bot'], key);
  // A catalog service's real hosts must not be reachable from a test.
  expect((await server.admin('secret.show', { name: service })).hosts).toEqual([api.host]);

  function launch([program, ...args], variables, input) {
    client = start(program, args, { cwd, env: { PATH, HOME: env.HOME, API_URL: api.url, ...variables }, input });
    return client.exited;
  }
  const confined = (program, variables, input) =>
    launch(
      [process.execPath, STANDIN, 'run', '--agent', 'bot', '--read', FOLDER, '--', ...program],
      {
        ...env,
        ...variables,
      },
      input,
    );

  return {
    api,
    key,
    cwd,
    server,
    command,
    printed,
    /** Under `standin run`, NO_PROXY covers `*.localhost`, so every client's connections are captured. */
    captured: confined,
    /** As a public host is reached under `standin run`: NO_PROXY does not cover it, so clients may use the proxy. */
    proxied: (program, ...rest) => confined(['env', '-u', 'NO_PROXY', '-u', 'no_proxy', ...program], ...rest),
    /** Not confined, and with only what `standin env` prints. */
    withVariables: async (program) =>
      launch(program, JSON.parse(await command(['env', '--agent', 'bot', '--json'])).data.env),
  };
}
