// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the package's own reference
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { shellQuote } from '../../src/shell.ts';
import { folderOf, json, plugin, remote, serviceTable, stdio, textIn, token } from '../packages/packages.ts';
import { run, STANDIN, start } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockFlags } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { echoApi } from './apis/echo.ts';
import { FOLDER } from './ways.ts';

const HOST = join(FOLDER, 'programs/mcp-plugin-host.js');
const SERVER = join(FOLDER, 'programs/mcp-plugin-server.js');

/** `connect --from` on a terminal. Each step is a prompt to wait for, and what to type at it. */
async function walk(root, env, steps) {
  const command = [process.execPath, STANDIN, 'connect', '--from', root, '--agent', 'bot', ...mockFlags()];
  const { child, output, exited } = start('script', ['-qec', command.map(shellQuote).join(' '), '/dev/null'], {
    env,
    input: null,
  });
  for (const [prompt, answer] of steps) {
    await expect.poll(() => output.stdout).toMatch(prompt);
    child.stdin.write(`${answer}\r`);
  }
  return exited;
}

test('a stdio server from a plugin gets its key, and a rotated one with no file changed and no restart', async () => {
  const api = await echoApi({ name: 'api.localhost' });
  const { env } = await startStandin({ env: { HOME: tempFolder() } });
  const make = (variables) =>
    folderOf(
      plugin(
        { ledger: stdio(variables, [SERVER, api.url]) },
        { 'README.md': serviceTable(['Ledger', api.host, 'Bearer', '']) },
      ),
    );
  expect((await run(process.execPath, [HOST], { cwd: make({}) })).stderr).toContain('LEDGER_TOKEN is not set');

  const [cwd, first, second] = [make({ LEDGER_TOKEN: 'placeholder' }), token(''), token('')];
  const before = textIn(cwd, 'mcp.json');
  expect(await json(['lint', cwd, '--strict'], env)).toMatchObject({ code: 0 });
  const walked = await walk(cwd, env, [
    [`Connect "ledger" for ${api.host}`, 'y'],
    ['(hidden)', first],
  ]);
  expect([walked.code, walked.stdout.includes(first)]).toEqual([0, false]);

  const confined = [STANDIN, 'run', '--agent', 'bot', '--read', FOLDER, '--', 'node', HOST];
  const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
  const { child, output } = start(process.execPath, confined, { cwd, env: { ...env, PATH }, input: null });
  const call = async (count) => {
    child.stdin.write('\n');
    await expect
      .poll(() => output.stdout.match(/process \d+ saw \[\*+\]/g), { message: output.stderr })
      .toHaveLength(count);
  };
  await call(1);
  await json(['rotate', 'ledger'], env, second);
  await call(2);
  expect(api.keys).toEqual([first, second]);
  expect(new Set(output.stdout.match(/process \d+/g)).size).toBe(1);
  expect(textIn(cwd, 'mcp.json')).toBe(before);
});

test('the walk grants and binds only on a yes, and never offers a known key to another host', async () => {
  const { env, admin } = await startStandin();
  for (const name of ['github', 'notion']) await admin('secret.connect', { name, value: token('') });
  const root = folderOf(
    plugin({
      a: remote('https://other.test', { Authorization: 'Bearer ${GITHUB_TOKEN}' }),
      b: stdio({ GH_TOKEN: 'placeholder', NOTION_TOKEN: 'placeholder', EXA_API_KEY: 'placeholder' }),
    }),
  );
  const steps = [
    ['Grant "github"', ''],
    ['Grant "notion"', 'y'],
    ['Connect "exa" for api.exa.ai', 'y'],
    ['(hidden)', token('')],
  ];
  expect(await walk(root, env, steps)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('GitHub key on other.test'),
  });
  expect((await admin('secret.list')).secrets).toMatchObject([
    { name: 'exa', agents: ['bot'], allowPrivate: false },
    { name: 'github', agents: [] },
    { name: 'notion', agents: ['bot'] },
  ]);
});
