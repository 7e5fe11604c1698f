import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { csvRow } from '../../src/cli/audit/csv.ts';
import { withPlaceholder } from '../support/agent.ts';
import { STANDIN, serve, standin, start } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { scene, streamer } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { record } from './trail.ts';

const pathsIn = (text) => text.split('\n').flatMap((line) => (line && JSON.parse(line).path) || []);

test('an export has every record once, oldest first, in each format', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const paths = Array.from({ length: 4100 }, (_, index) => `/${index}`);
  await record(env, (call) => paths.map((path) => call({ path })));
  const run = (...flags) => standin(['audit', 'export', ...flags], { env });
  expect(pathsIn((await run()).stdout)).toEqual(paths);
  expect(JSON.parse((await run('--json')).stdout).data.records).toHaveLength(4100);

  const file = join(tempFolder(), 'audit.csv');
  await run('--format', 'csv', '--output', file);
  expect(await run('--output', file)).toMatchObject({ code: 1 });
  expect(readFileSync(file, 'utf8').split('\r\n')).toHaveLength(4102);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('a key that is vaulted after it was recorded is masked on the way out', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const value = newKey();
  await record(env, (call) => call({ path: `/${value}` }));
  const { admin } = operatorOf(env);
  await admin('secret.connect', { name: 'acme', value, hosts: ['a.test'] });
  for (const { lines } of [await admin('audit.export'), await admin('audit.feed', { cursor: 0 })])
    expect(pathsIn(lines)).toEqual([`/****${value.slice(-4)}`]);
});

test.each([
  ['=1+1', `"'=1+1"`],
  [' @SUM(A1)', `"' @SUM(A1)"`],
  ['-2', `"'-2"`],
  ['a;+1', `"a;'+1"`],
  ['a","=1', '"a"",""=1"'],
  ['\t=1\r\n', String.raw`"\u0009=1\u000d\u000a"`],
])('%j stays text in a spreadsheet', (query, cell) => expect(csvRow({ query }).replace(/^,+|,+\r\n$/g, '')).toBe(cell));

test('a shipper gets each record when it ends, and goes on from its cursor', async () => {
  const { streams, respond } = streamer();
  const { api, bot, env } = await scene(respond);
  const cursor = join(tempFolder(), 'cursor');
  const ship = () => start(process.execPath, [STANDIN, 'audit', 'ship', '--cursor-file', cursor], { env });
  const patiently = { timeout: 20_000 };
  (await bot.open(`${api.url}/stream`)).resume();
  await bot.request(`${api.url}/short`);
  const first = ship();
  await expect.poll(() => pathsIn(first.output.stdout), patiently).toEqual(['/short']);
  const { cursor: present } = await operatorOf(env).admin('audit.feed');
  await expect.poll(() => Number(readFileSync(cursor, 'utf8')), patiently).toBe(present);
  first.child.kill();
  await first.exited;
  streams[0].end();
  const second = ship();
  await expect.poll(() => pathsIn(second.output.stdout), patiently).toEqual(['/stream']);
});

test('a log that nobody reads holds up neither requests nor a stop', async () => {
  const server = await serve({ flags: ['--log-level', 'debug'] });
  server.child.stderr.pause();
  const api = await mockApi();
  const tunnel = await (await server.connect(api)).bot.tunnel(api.host);
  for (let count = 0; count < 600; count++)
    expect((await tunnel.request(`/${'a'.repeat(8000)}`, withPlaceholder)).status).toBe(200);
  server.child.kill('SIGTERM');
  try {
    await expect.poll(() => server.child.exitCode, { timeout: 10_000 }).toBe(0);
  } finally {
    server.child.stderr.resume();
  }
});
