import { randomBytes } from 'node:crypto';
import { chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { codeOf } from '../../src/errors.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { tempFile, tempFolder } from '../support/fixtures.ts';
import { mockApi, mockAuthority, newAuthority } from '../support/mock-api.ts';
import { psql, startCluster } from '../support/postgres.ts';
import { keyIn } from '../support/scene.ts';
import { fleet, unreliableWay } from './replicas.ts';

/** Puts a file among the cluster's own, as private as PostgreSQL wants a key to be. */
function giveFile(url, name, text) {
  const folder = psql(url, 'show data_directory');
  const { uid, gid } = statSync(folder);
  writeFileSync(join(folder, name), text, { mode: 0o600 });
  chownSync(join(folder, name), uid, gid);
}

const saved = (text) => tempFile('file.pem', text);

const edited = (url, parts) => Object.assign(new URL(url), parts).href;

/** It offers TLS as `localhost`, and takes cleartext too. */
let secure;
beforeAll(async () => {
  secure = await startCluster();
  const { cert, key } = await mockAuthority.tlsOptions('localhost');
  giveFile(secure.url, 'server.crt', cert);
  giveFile(secure.url, 'server.key', key);
  psql(secure.url, 'alter system set ssl = on');
  psql(secure.url, 'select pg_reload_conf()');
}, 60_000);
afterAll(() => secure.stop());

/** The failure is the whole of standard error, is not worth another try, and shows no password. */
async function expectRefusal(env, code, cause) {
  const result = await standin(['status', '--json'], { env });
  expect(result).toMatchObject({ code: 1, stdout: '' });
  expect(JSON.parse(result.stderr).error).toMatchObject({ code, message: expect.stringMatching(cause) });
  expect(result.stderr).not.toContain(new URL(env.STANDIN_DATABASE_URL).password || secure.password);
}

test.each(['sslmode=verify-full&', 'sslmode=require&', ''])(
  'with %ssslrootcert, every connection of a replica has TLS',
  async (mode) => {
    const { asProcess, url, sql } = fleet(secure.url);
    const search = `${mode}sslrootcert=${saved(mockAuthority.ca)}`;
    const replica = await asProcess({ STANDIN_DATABASE_URL: edited(url, { hostname: 'localhost', search }) });
    const api = await mockApi();
    const { bot, key } = await replica.connect(api);
    await bot.request(api.url, withPlaceholder);
    expect([api.requests.map(keyIn), (await replica.requests()).length]).toEqual([[key], 1]);
    const own = "application_name = 'standin' and datname = current_database()";
    expect(sql(`select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where ${own}`)).toBe('t');
    expect(replica.output.stderr).not.toMatch(/warning/i);
  },
);

test.each([
  ['an unknown CA', 'localhost', async () => 'sslmode=require', /certificate/],
  ['another CA', 'localhost', async () => `sslrootcert=${saved((await newAuthority()).ca)}`, /certificate/],
  ['another name', '127.0.0.1', async () => `sslmode=verify-ca&sslrootcert=${saved(mockAuthority.ca)}`, /altnames/],
  // The resolver reads this as 127.0.0.1, while to Standin it is a name like any other.
  ['an unknown CA, away from loopback and with no sslmode', '127.1', async () => '', /certificate/],
  ['a CA file that is missing', 'localhost', async () => `sslrootcert=${tempFolder()}/none`, /sslrootcert/],
  ['a CA file that is empty', 'localhost', async () => `sslrootcert=${saved('')}`, /sslrootcert/],
])('%s is refused, whatever the environment says', async (_, hostname, search, cause) => {
  const { newEnv, url, sql } = fleet(secure.url);
  const STANDIN_DATABASE_URL = edited(url, { hostname, search: await search() });
  const lax = { PGSSLMODE: 'disable', NODE_TLS_REJECT_UNAUTHORIZED: '0', NODE_NO_WARNINGS: '1' };
  await expectRefusal(newEnv({ STANDIN_DATABASE_URL, ...lax }), 'database_unusable', cause);
  expect(sql("select count(*) from pg_tables where schemaname = 'public'")).toBe('0');
});

test('a server with no TLS is not spoken to in the clear instead', async () => {
  const { newEnv, url } = fleet();
  await expectRefusal(newEnv({ STANDIN_DATABASE_URL: edited(url, { hostname: '127.1' }) }), 'database_unusable', /SSL/);
});

test('a CA file that is renewed is read again', async () => {
  const file = saved((await newAuthority()).ca);
  const db = openPostgres(edited(secure.url, { hostname: 'localhost', search: `sslrootcert=${file}` }));
  onTestFinished(() => db.destroy());
  await expect(sql`select 1`.execute(db)).rejects.toMatchObject({ code: 'database_unusable' });
  writeFileSync(file, mockAuthority.ca);
  expect((await sql`select 1 as one`.execute(db)).rows).toEqual([{ one: 1 }]);
});

test('a password comes from the URL alone, where it is masked and kept from child processes', async () => {
  const { newEnv, url } = fleet();
  const env = newEnv({ STANDIN_DATABASE_URL: edited(url, { password: '' }), PGPASSWORD: new URL(url).password });
  const startedAt = performance.now();
  await expectRefusal(env, 'database_unusable', /asks for a password/);
  // PostgreSQL would keep a connection that was left open, and the command with it, for a minute.
  expect(performance.now() - startedAt).toBeLessThan(45_000);
});

test('a role that may make no tables is told so, and CREATE in its schema is all that it needs', async () => {
  const { newEnv, url, sql, inProcess } = fleet();
  const [username, password] = [`role_${randomBytes(4).toString('hex')}`, randomBytes(6).toString('hex')];
  sql(`create role ${username} login password '${password}'; revoke create on schema public from public`);
  const more = { STANDIN_DATABASE_URL: edited(url, { username, password }) };
  await expectRefusal(newEnv(more), 'database_unusable', /permission denied/);
  sql(`grant create on schema public to ${username}`);
  expect(await (await inProcess(more)).admin('audit.verify')).toMatchObject({ findings: [] });
});

test("another program's table of the same name is left alone", async () => {
  const { newEnv, sql } = fleet();
  sql('create table records as select 7');
  await expectRefusal(newEnv(), 'database_unusable', /"records" already exists/);
  expect(sql('table records')).toBe('7');
});

test('a query that is given up does not go on waiting at the server, where it would use up the connections', async () => {
  const { url, sql: run } = fleet();
  const [holder, waiter] = [openPostgres(url), openPostgres(url, 300)];
  onTestFinished(() => Promise.all([holder.destroy(), waiter.destroy()]));
  await sql`select pg_advisory_lock(1)`.execute(holder);
  for (const _ of [1, 2, 3])
    await expect(sql`select pg_advisory_lock(1)`.execute(waiter)).rejects.toMatchObject({ retriable: true });
  const waiting =
    "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()";
  await expect.poll(() => run(waiting), { timeout: 3000, interval: 250 }).toBe('0');
});

test('callers do not each wait out a database that is silent, and get through when it is back', async () => {
  const way = await unreliableWay(fleet().url);
  const db = openPostgres(way.env.STANDIN_DATABASE_URL);
  onTestFinished(() => db.destroy());
  const ask = () => sql`select 1`.execute(db).then(() => 'answered', codeOf);
  way.silent = true;
  expect(await ask()).toBe('database_unavailable');
  expect(await Promise.race([ask(), setImmediate('waits')])).toBe('database_unavailable');
  way.silent = false;
  await expect.poll(ask).toBe('answered');
});

test('a standby, which may lack a revocation, does not pass for the database', async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const db = openPostgres(cluster.url);
  onTestFinished(() => db.destroy());
  await sql`checkpoint`.execute(db);
  giveFile(cluster.url, 'standby.signal', '');
  await cluster.kill();
  await cluster.start();
  await expect
    .poll(() => sql`select 1`.execute(db).catch((error) => error), { timeout: 3000 })
    .toMatchObject({ code: 'database_unavailable', message: expect.stringContaining('standby') });
  psql(cluster.url, 'select pg_promote()');
  expect((await sql`select 1 as one`.execute(db)).rows).toEqual([{ one: 1 }]);
});
