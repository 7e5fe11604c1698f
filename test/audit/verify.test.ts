import { copyFileSync, cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { rotateMasterKey } from '../../src/admin/key-rotation.ts';
import { compare, contentsOf } from '../../src/audit/chain.ts';
import { formatId } from '../../src/audit/record.ts';
import { withPlaceholder } from '../support/agent.ts';
import { backupOf, homeWith, PASSPHRASE } from '../support/backups.ts';
import { serve, standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { scene, streamer } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { edit, FORWARDED, findings, REFUSED, record, use } from './trail.ts';

/** Three links of three records. The outcome of the second record comes two links later than its entry. */
async function filled() {
  const env = await homeWith('acme');
  const ids = await record(env, async (call, audit) => {
    const ids = [];
    for (let index = 0; index < 9; index++) {
      ids.push(call({ path: `/${index}`, uses: use('acme') }, index === 1 ? null : FORWARDED));
      if (index === 8) audit.end(ids[1], FORWARDED);
      if (index % 3 === 2) await audit.settle();
    }
    return ids;
  });
  return { env, ids, file: (name) => join(env.STANDIN_HOME, name) };
}

const set = (change) => (id) => `update audit set ${change} where id = ${id}`;

test.each([
  ['a path', 'edited', 4, set(`entry = replace(entry, '/4', '/x')`)],
  ['an outcome', 'edited', 4, set(`result = replace(result, '200', '404')`)],
  ['a late outcome', 'edited', 1, set(`result = replace(result, '200', '404')`)],
  ['an outcome that is taken away', 'edited', 1, set('result = null')],
  ['a line that is no longer JSON', 'edited', 4, set(`entry = x'00ff'`)],
  ['the host column', 'edited', 4, set(`host = 'b.test'`)],
  ['the port column', 'edited', 4, set('port = 80')],
  ['the time column', 'edited', 4, set('time = 0')],
  ['the link column', 'edited', 4, set('link = 1')],
  ['the category', 'edited', 4, set('category = (select category from audit order by id limit 1)')],
  ['a removed record', 'removed', 4, (id) => `delete from audit where id = ${id}`],
  ['a removed last record', 'removed', 8, (id) => `delete from audit where id = ${id}`],
])('%s: verify names that record and no other', async (_, problem, index, statement) => {
  const { env, ids } = await filled();
  expect(await findings(env)).toEqual([]);
  edit(env, statement(ids[index]));
  expect(await findings(env)).toMatchObject([{ problem, id: formatId(ids[index]) }]);
  await expect(operatorOf(env).admin('audit.list')).resolves.toBeDefined();
});

test('two records that change places are both named', async () => {
  const { env, ids } = await filled();
  edit(env, [set('id = 1')(ids[2]), set(`id = ${ids[2]}`)(ids[6]), set(`id = ${ids[6]}`)(1)].join(';'));
  expect(await findings(env)).toMatchObject(
    [2, 6].map((index) => ({ problem: 'reordered', id: formatId(ids[index]) })),
  );
});

test('an inserted record is named, also where a removed one keeps the count right', async () => {
  const { env, ids } = await filled();
  edit(
    env,
    `insert into audit select id + 1, time, category, host, port, link, entry, result from audit where id = ${ids[3]}`,
  );
  const inserted = { problem: 'inserted', id: formatId(ids[3] + 1) };
  expect(await findings(env)).toMatchObject([inserted]);
  edit(env, `delete from audit where id = ${ids[0]}`);
  expect(await findings(env)).toMatchObject([{ problem: 'removed' }, inserted]);
});

test('a renamed agent in the table of categories, which would hide its records from a filter, is found', async () => {
  const { env } = await filled();
  edit(env, `update audit_categories set definition = replace(definition, 'bot', 'other')`);
  expect(await findings(env)).toHaveLength(9);
});

test.each([
  ['in the middle', 4, 'removed', 1],
  ['at the end', 8, 'cut_off', 5],
])('a link removed with its records %s is found, and stays so as the trail grows', async (_, index, problem, named) => {
  const { env, ids } = await filled();
  const link = `(select link from audit where id = ${ids[index]})`;
  edit(env, `delete from audit_links where number = ${link}; delete from audit where link = ${link}`);
  expect(await findings(env)).toMatchObject([{ problem, id: formatId(ids[named]) }]);
  await record(env, (call) => call());
  expect(await findings(env)).toHaveLength(1);
});

test('verify reaches the refusals of an agent whose name looks like a key', async () => {
  const { env } = await filled();
  const id = await record(env, (call) => call({ agent: 'sk-support-assistant-prod' }, REFUSED));
  edit(env, set(`host = 'b.test'`)(id));
  expect(await findings(env)).toMatchObject([{ id: formatId(id) }]);
});

test('an edit that keeps its checksum is still found', () => {
  const row = { id: 16, entry: '{"id":16,"path":"/a"}', result: null };
  const forged = { ...row, entry: '{"id":16,"path":"/b"}' };
  const contents = { ...contentsOf([row]), checks: [crc32(`${forged.entry}\n\n`)] };
  expect(compare(contents, new Map([[16, forged]])).findings).toMatchObject([{ problem: 'edited', id: formatId(16) }]);
});

const remove = (home, pattern) => {
  for (const name of readdirSync(home)) if (pattern.test(name)) rmSync(join(home, name));
};

test.each([
  ['the database', /^audit\.db/, 'deleted'],
  ['the anchor', /^audit\.anchor/, 'broken_chain'],
  ['both', /^audit\./, 'deleted'],
])('deleting %s is found, until a recorded prune goes past it', async (_, pattern, problem) => {
  const { env } = await filled();
  remove(env.STANDIN_HOME, pattern);
  await record(env, (call) => call());
  expect((await findings(env))[0]).toMatchObject({ problem });
  await operatorOf(env).admin('audit.prune', { before: new Date().toISOString(), dryRun: false });
  expect(await findings(env)).toEqual([]);
});

test('an older copy of the database is found', async () => {
  const { env, file } = await filled();
  edit(env, `vacuum into '${file('older')}'`);
  await record(env, (call) => call());
  remove(env.STANDIN_HOME, /^audit\.db/);
  renameSync(file('older'), file('audit.db'));
  expect(await findings(env)).toMatchObject([{ problem: 'cut_off' }, { problem: 'cut_off' }]);
});

test('a database that is deleted under a running server is found, and later records wait in the journal', async () => {
  const { env, home, bot, api } = await scene();
  await findings(env);
  remove(home, /^audit\.db/);
  await bot.request(`${api.url}/after`, withPlaceholder);
  expect(await findings(env)).toMatchObject([{ problem: 'deleted' }]);
  const journal = readdirSync(join(home, 'journal')).map((name) => readFileSync(join(home, 'journal', name), 'utf8'));
  expect(journal.join('')).toContain('/after');
});

test('an edit to a call that is under way is not vouched for when it ends', async () => {
  const { streams, respond } = streamer();
  const { env, bot, api, requests } = await scene(respond);
  (await bot.open(`${api.url}/stream`)).resume();
  const [{ id }] = await requests();
  expect(await findings(env)).toEqual([]);
  edit(env, `update audit set entry = replace(entry, '/stream', '/x')`);
  expect(await findings(env)).toMatchObject([{ problem: 'edited', id }]);
  streams[0].end();
  await expect.poll(() => requests()).toMatchObject([{ outcome: 'forwarded' }]);
  expect(await findings(env)).toMatchObject([{ problem: 'edited', id }]);
});

test('nor is an edit to one that a crash left open', async () => {
  const env = await homeWith('acme');
  const id = await record(env, (call) => call({ path: '/open' }, null));
  edit(env, `update audit set entry = replace(entry, '/open', '/x')`);
  await record(env, (call) => call());
  expect((await findings(env))[0]).toMatchObject({ problem: 'edited', id: formatId(id) });
});

test('a crash between the commit, the anchor and the deletion of the segment changes nothing', async () => {
  const { env, file } = await filled();
  const kept = tempFolder();
  copyFileSync(file('audit.anchor'), join(kept, 'audit.anchor'));
  await record(env, (call, audit) => {
    call({ uses: use('acme') });
    audit.flush();
    cpSync(file('journal'), join(kept, 'journal'), { recursive: true });
  });
  cpSync(kept, env.STANDIN_HOME, { recursive: true });
  expect(await findings(env)).toEqual([]);
  expect(await operatorOf(env).admin('audit.summary')).toMatchObject({ total: 10 });
});

test('kill -9 under load raises no alarm', async () => {
  const server = await serve();
  const api = await mockApi();
  const { bot } = await server.connect(api);
  const hammer = async (step) => {
    while (server.child.signalCode === null) await step();
  };
  const tunnel = await bot.tunnel(api.host);
  const work = [hammer(() => tunnel.request('/', withPlaceholder)), hammer(() => server.requests({ limit: 1 }))];
  const settled = Promise.allSettled(work);
  await expect.poll(() => api.requests.length, { timeout: 20_000 }).toBeGreaterThan(200);
  server.child.kill('SIGKILL');
  await Promise.all([server.exited, settled]);
  expect(await findings(server.env)).toEqual([]);
});

test('a new master key raises no alarm, and its record gets its outcome', async () => {
  const { env } = await filled();
  await rotateMasterKey(env, false);
  expect(await findings(env)).toEqual([]);
  const { records } = await operatorOf(env).admin('audit.list', { limit: 1 });
  expect(records).toMatchObject([{ action: 'key.rotate', outcome: 'changed' }]);
});

test("restoring another vault's backup, going back, and restoring into a new home raise no alarm", async () => {
  const { env, file, ids } = await filled();
  const backup = await backupOf(await homeWith('saved'));
  const restore = (env) => standin(['backup', 'restore', backup, '--no-dry-run', '--json'], { env, input: PASSPHRASE });
  const { previous } = JSON.parse((await restore(env)).stdout).data;
  expect(await findings(env)).toEqual([]);
  writeFileSync(file('vault.db'), readFileSync(previous));
  expect(await findings(env)).toEqual([]);
  edit(env, `delete from audit where id = ${ids[0]}`);
  expect(await findings(env)).toMatchObject([{ id: formatId(ids[0]) }]);

  const fresh = { STANDIN_HOME: tempFolder() };
  await restore(fresh);
  expect(await findings(fresh)).toEqual([]);
});

test('the command fails with the id of the record, also in JSON', async () => {
  const { env, ids } = await filled();
  expect(JSON.parse((await standin(['audit', 'verify', '--json'], { env })).stdout).data.records).toBe(10);
  edit(env, `delete from audit where id = ${ids[4]}`);
  for (const flags of [[], ['--json']]) {
    const result = await standin(['audit', 'verify', ...flags], { env });
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(formatId(ids[4])) });
  }
});
