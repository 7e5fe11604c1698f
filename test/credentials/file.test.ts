import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { withPlaceholder } from '../support/agent.ts';
import { standin as cli } from '../support/cli.ts';
import { newKey, tempFile, tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

async function fromFile(text, cacheSeconds = 1) {
  const path = tempFile('key', text);
  const api = await mockApi((_, response) =>
    response.end(api.requests.map(({ headers }) => headers.authorization).join()),
  );
  const standin = await startStandin();
  const { bot } = await standin.connect(api, { value: undefined, source: { kind: 'file', path, cacheSeconds } });
  const sent = async () =>
    (await bot.request(api.url, withPlaceholder)).status === 200 && api.requests.at(-1).headers.authorization;
  return { ...standin, path, api, bot, sent };
}

test('the value follows the file, is scrubbed like any other, and is never stored', async () => {
  const [first, second] = [newKey(), newKey()];
  const { path, api, bot, sent, home, logs } = await fromFile(`\ufeff${first}\r\n`);
  expect(await sent()).toBe(`Bearer ${first}`);
  writeFileSync(path, second);
  await expect.poll(() => sent()).toBe(`Bearer ${second}`);
  expect((await bot.request(api.url, withPlaceholder)).text).toMatch(/^(Bearer \*+,?)+$/);
  for (const key of [first, second]) expect(holding(key, { ...filesIn(home), logs: logs.join() })).toEqual([]);
});

test('the value is read once within its cache time', async () => {
  const key = newKey();
  const { path, sent } = await fromFile(key, 3600);
  await sent();
  rmSync(path);
  expect(await sent()).toBe(`Bearer ${key}`);
});

test.each([
  ['is gone', (path) => rmSync(path), 'ENOENT'],
  ['holds two lines', (path) => writeFileSync(path, `${newKey()}\nX-Evil: 1`), 'line feed'],
])('when the file %s, the agent gets a retriable error and the operator the cause', async (_, spoil, cause) => {
  const { path, api, bot, admin, sent } = await fromFile(newKey());
  spoil(path);
  await expect.poll(() => sent()).toBe(false);
  const { text } = await bot.request(api.url, withPlaceholder);
  expect(JSON.parse(text)).toMatchObject({ error: 'credential_unavailable', retriable: true });
  expect(text).not.toContain(path);
  expect((await admin('secret.show', { name: 'acme' })).problem).toContain(cause);
  writeFileSync(path, newKey());
  await expect.poll(() => sent()).toMatch(/^Bearer key_/);
});

test.each([
  ['is empty', '\n'],
  ['is under 8 bytes', 'short'],
  ['is a placeholder', 'placeholder'],
  ['has a line feed', `${newKey()}\n\n`],
  ['is not UTF-8', Buffer.from(`\ufeff${newKey()}`, 'utf16le')],
])('a value that %s is refused at connect', async (cause, content) => {
  await expect(fromFile(content)).rejects.toMatchObject({
    code: 'invalid_value',
    message: expect.stringContaining(cause),
  });
});

test('a value cannot be called compromised and replaced while the file still holds it', async () => {
  const { path, admin, sent } = await fromFile(newKey(), 3600);
  await sent();
  const rotate = () => admin('secret.rotate', { name: 'acme', compromised: true });
  await expect(rotate()).rejects.toMatchObject({ code: 'value_compromised' });
  const next = newKey();
  writeFileSync(path, next);
  await rotate();
  expect(await sent()).toBe(`Bearer ${next}`);
});

test('an admin token can neither set a file, nor point one elsewhere', async () => {
  const { admin, adminUrl, path, api } = await fromFile(newKey());
  const remote = { STANDIN_URL: adminUrl, STANDIN_TOKEN: (await admin('admin.token')).token };
  for (const [name, input] of [
    ['secret.connect', { name: 'theft', hosts: [api.host], source: { kind: 'file', path } }],
    ['secret.update', { name: 'acme', source: { kind: 'file', path: `${path}2` } }],
    ['secret.update', { name: 'acme', hosts: ['elsewhere.test'] }],
    ['secret.rotate', { name: 'acme' }],
  ]) {
    await expect(callAdmin(remote, name, input)).rejects.toMatchObject({ code: 'local_only' });
  }
  const service = { title: 'Theft', keyUrl: api.url, hosts: [api.host], env: ['THEFT'], kind: 'file' };
  await expect(callAdmin(remote, 'catalog.add', { id: 'theft', service })).rejects.toThrow('kind');
});

test('the command line takes a relative path, and refuses a flag of another kind', async () => {
  const cwd = tempFolder();
  const env = { STANDIN_HOME: tempFolder() };
  const flags = ['--host', 'api.acme.test', '--file', 'key', '--json'];
  writeFileSync(join(cwd, 'key'), newKey());
  const { stdout } = await cli(['connect', 'acme', '--kind', 'file', ...flags], { env, cwd });
  expect(JSON.parse(stdout).data.source).toEqual({ kind: 'file', path: join(cwd, 'key'), cacheSeconds: 60 });
  expect((await cli(['connect', 'other', ...flags], { env, cwd, input: newKey() })).stderr).toContain(
    '--file is not for',
  );
});
