import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { wordsOf } from '../../src/cli/connectors/command-words.ts';
import { command } from '../../src/credentials/kinds/command.ts';
import { standin as cli } from '../support/cli.ts';
import { newKey, tempFile, tempFolder } from '../support/fixtures.ts';
import { listen } from '../support/mock-api.ts';
import { sourced } from '../support/sources.ts';

/** In a file, since arguments are stored. */
function script(code, { args = [], ...more } = {}) {
  const file = tempFile('script.cjs', code);
  return { kind: 'command', program: process.execPath, args: [file, ...args], ...more };
}

const outputOf = async (source) => (await command.obtain({ settings: command.settings.parse(source) })).value.reveal();

test('the value is what the command prints, is scrubbed, and is never stored', async () => {
  const [first, second] = [newKey(), newKey()];
  const source = script(`console.log('${first}')`, { cacheSeconds: 1 });
  const { sent, call, tracesOf } = await sourced(source);
  expect(await sent()).toBe(first);
  writeFileSync(source.args[0], `console.log('${second}')`);
  await expect.poll(() => sent()).toBe(second);
  expect((await call()).text).toMatch(/^Bearer \*+$/);
  expect([first, second].flatMap(tracesOf)).toEqual([]);
});

test('no shell reads the arguments', async () => {
  const args = ['$HOME', 'a b; c', '*', ''];
  expect(JSON.parse(await outputOf(script('console.log(JSON.stringify(process.argv.slice(2)))', { args })))).toEqual(
    args,
  );
});

test("Standin's variables and proxy settings do not reach it, and the operator's own do", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const seenWith = async (variables) => {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const seen = JSON.parse(await outputOf(script('console.log(JSON.stringify(process.env))')));
    return Object.keys(variables).filter((name) => name in seen);
  };
  const own = { OP_SESSION: 'x', HTTPS_PROXY: 'http://company.test:3128', SSL_CERT_FILE: '/roots.pem' };
  expect(await seenWith({ ...own, STANDIN_MASTER_KEY: newKey() })).toEqual(Object.keys(own));
  const proxy = `http://bot:${newKey('standin_agent_')}@proxy.test:1`;
  expect(await seenWith({ ...own, HTTPS_PROXY: proxy, GH_TOKEN: 'placeholder-github' })).toEqual(['OP_SESSION']);
});

test('when it fails, the agent may retry, and the operator sees a little of stderr and none of stdout', async () => {
  const key = newKey();
  const code = `console.log('${key}'); console.error('locked ${key}', 'more '.repeat(999)); process.exitCode = 3`;
  const { failure, tracesOf } = await sourced(script(code), undefined, { check: false });
  const { problem, ...told } = await failure();
  expect(told).toMatchObject({ error: 'credential_unavailable', retriable: true });
  expect(JSON.stringify(told)).not.toContain('locked');
  expect(problem).toMatch(/exited with 3: locked \*{4} (more ){1,50}\.\.\.$/);
  expect(tracesOf(key)).toEqual([]);
});

test.each([
  ['prints without end', () => script('setInterval(() => console.log("x".repeat(9999)))'), /over 65536 bytes$/],
  ['prints nothing', () => script(''), /empty/],
  ['is gone', () => ({ kind: 'command', program: join(tempFolder(), 'gone') }), /could not be started \(ENOENT\)/],
])('a command that %s gives an error', async (_, source, cause) => {
  await expect(outputOf(source())).rejects.toThrow(cause);
});

test('a command that hangs is given up', async () => {
  await expect(outputOf(script('setTimeout(() => {}, 99999)', { timeoutSeconds: 1 }))).rejects.toThrow('within 1 s');
});

test.each([
  ['ends', 'process.exit(1)'],
  ['is given up', 'console.log("x".repeat(99999))'],
])('what it started is killed when it %s', async (_, ending) => {
  const { server, port } = await listen(createServer());
  const closed = once(server, 'connection').then(([socket]) => once(socket.resume(), 'close'));
  const child = `require('net').connect(${port}, '127.0.0.1', () => console.log('up'))`;
  const code = `require('child_process').spawn(process.execPath, ['-e', "${child}"]).stdout.on('data', () => ${ending})`;
  await expect(outputOf(script(code))).rejects.toThrow();
  await closed;
});

test('an admin token cannot set a command', async () => {
  const source = script(`console.log('${newKey()}')`);
  const { admin, adminUrl, api } = await sourced(source);
  const remote = { STANDIN_URL: adminUrl, STANDIN_TOKEN: (await admin('admin.token')).token };
  for (const [name, input] of [
    ['secret.connect', { name: 'other', hosts: [api.host], source }],
    ['secret.update', { name: 'acme', source: { ...source, args: ['--version'] } }],
  ]) {
    await expect(callAdmin(remote, name, input)).rejects.toMatchObject({ code: 'local_only' });
  }
});

test('a command line is split at spaces outside quotes', () => {
  expect(wordsOf(` op  read "op://My Vault/it's" --x='$a | b' ''`)).toEqual([
    'op',
    'read',
    "op://My Vault/it's",
    '--x=$a | b',
    '',
  ]);
});

test.each(['', 'a | b', 'a $B', 'a "$B"', "a 'b", 'a > b', 'a ~/b', 'a b\\ c'])('"%s" is refused', (line) => {
  expect(() => wordsOf(line)).toThrow('no shell');
});

test('connect stores the full path of the program, and an update keeps it', async () => {
  const { args } = script(`console.log('${newKey()}')`);
  const env = { STANDIN_HOME: tempFolder(), PATH: dirname(process.execPath) };
  const connect = ['connect', 'acme', '--kind', 'command', '--host', 'api.acme.test', '--command'];
  expect((await cli([...connect, 'no-such-program'], { env })).stderr).toContain('no program');
  await cli([...connect, `node '${args[0]}'`], { env });
  const { stdout } = await cli(['secret', 'update', 'acme', '--cache', '5', '--json'], { env });
  expect(JSON.parse(stdout).data.source).toMatchObject({ program: process.execPath, args, cacheSeconds: 5 });
});
