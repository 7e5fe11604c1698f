import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { rotateMasterKey } from '../../src/admin/key-rotation.ts';
import { findHome } from '../../src/home.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { Vault } from '../../src/vault/vault.ts';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { CLUSTER } from '../support/engine.ts';
import { newMasterKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { newDatabase } from '../support/postgres.ts';
import { keyIn } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';
import { caughtUp, fleet, readiness } from './replicas.ts';

const setting = (name, value = 1) => [{ kind: 'setting', put: { name, value } }];

async function open(env) {
  const vault = await Vault.open(findHome(env), env, new Redactor());
  onTestFinished(() => vault.close());
  return vault;
}

const VAULT_TABLES = ['vault', 'records', 'commits'];
const saveCopy = VAULT_TABLES.map((table) => `create table old_${table} as table ${table}`).join(';');
const rollBack = VAULT_TABLES.map((table) => `delete from ${table}; insert into ${table} table old_${table}`).join(';');

const everything = (sql) =>
  sql(
    "select query_to_xml('table ' || tablename, true, false, '') from pg_tables where schemaname = 'public' order by tablename",
  );

test('first starts that race make one data key and one CA', async () => {
  const { newEnv } = fleet();
  const operators = Array.from({ length: 6 }, () => operatorOf(newEnv()));
  const answers = await Promise.all(
    operators.map(({ admin }) => Promise.all([admin('ca.show'), admin('admin.token')])),
  );
  expect(new Set(answers.map((answer) => JSON.stringify(answer))).size).toBe(1);
  expect((await operators[0].admin('audit.verify')).findings).toEqual([]);
});

test('servers that start at once on an empty database all serve the same vault and trail', async () => {
  const { asProcess } = fleet();
  const [replicas, api] = await Promise.all([Promise.all([1, 2, 3].map(() => asProcess())), mockApi()]);
  const { key } = await replicas[0].connect(api);
  for (const replica of replicas) {
    await caughtUp(replica, replicas[0]);
    await (await replica.agent()).request(api.url, withPlaceholder);
  }
  expect(api.requests.map(keyIn)).toEqual([key, key, key]);
  await expect.poll(() => replicas[0].requests()).toHaveLength(3);
  expect((await replicas[1].admin('audit.verify')).findings).toEqual([]);
});

test('changes to one record from two replicas and a command with no server are all kept', async () => {
  const { inProcess, newEnv } = fleet();
  const operators = [await inProcess(), await inProcess(), operatorOf(newEnv())];
  await operators[0].admin('agent.add', { agent: 'bot' });
  const hosts = Array.from({ length: 24 }, (_, index) => `host${index}.test`);
  await Promise.all(
    hosts.map((host, index) =>
      operators[index % 3].admin('agent.allow', { agent: 'bot', rule: { host, action: 'allow' } }),
    ),
  );
  expect(
    (await open(newEnv())).state.agent
      .get('bot')
      .allow.map(({ host }) => host)
      .sort(),
  ).toEqual(hosts.sort());
});

test('catching up reads only the records that changed', async () => {
  const { newEnv, sql } = fleet();
  const writer = await open(newEnv());
  await writer.commit(['kept', 'changed', 'removed'].flatMap((name) => setting(name)));
  const reader = await open(newEnv());
  sql("update records set document = 'spoilt' where name = 'kept'");
  await writer.commit(setting('changed', 2));
  await writer.commit([{ kind: 'setting', remove: 'removed' }, ...setting('added')]);
  await reader.catchUp();
  expect(reader.state.setting).toEqual(writer.state.setting);
  expect([...reader.state.setting.keys()]).toEqual(['kept', 'changed', 'added']);
});

test.each([
  ['an edited record', "update records set document = replace(document, '2', '3')"],
  ['an older copy of the record', 'delete from records; insert into records table old_records'],
  ['a removed record', 'delete from records'],
  ['a commit that hides what it touched', "update commits set entry = replace(entry, 'limit', 'other')"],
  ['a removed commit', 'delete from commits'],
  ['a removed manifest', 'delete from vault'],
])('a replica that catches up takes in nothing of %s, and commits nothing on top', async (_, edit) => {
  const { newEnv, sql } = fleet();
  const writer = await open(newEnv());
  await writer.commit(setting('limit'));
  const reader = await open(newEnv());
  sql(saveCopy);
  await writer.commit(setting('limit', 2));
  sql(edit);
  await expect(reader.catchUp()).rejects.toMatchObject({ code: 'vault_tampered' });
  await expect(reader.commit(setting('more'))).rejects.toMatchObject({ code: 'vault_tampered' });
  expect([...reader.state.setting.values()]).toEqual([{ name: 'limit', value: 1 }]);
});

test('a rollback brings no revoked grant back to a running replica, nor do later commits on top of it', async () => {
  const { inProcess, newEnv, sql } = fleet();
  const [replica, api] = [await inProcess(), await mockApi()];
  const { bot } = await replica.connect(api, { agents: ['bot', 'peer'] });
  sql(saveCopy);
  await replica.admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  sql(rollBack);
  await expect.poll(() => readiness(replica)).toBe('replica_out_of_date');
  const { env } = replica;
  expect((await standin(['status'], { env })).stdout).toMatch(/This replica sends no secrets\. .*rolled back/);
  expect((await standin(['doctor'], { env })).stdout).toMatch(/^failed +database +This replica sends no secrets/m);

  const { admin } = operatorOf(newEnv());
  for (const agent of ['one', 'two']) await admin('agent.add', { agent });
  await admin('agent.allow', { agent: 'bot', rule: { host: 'a.test', action: 'allow' } });
  await expect(replica.admin('agent.add', { agent: 'three' })).rejects.toMatchObject({ code: 'vault_tampered' });
  expect((await bot.request(api.url, withPlaceholder)).refusal).toBe('credential_not_found');
  expect((await (await replica.agent('peer')).request(api.url, withPlaceholder)).refusal).toBe('replica_out_of_date');
  expect(api.requests).toEqual([]);
});

test("a CA that is rotated at one replica reaches the trust files of another's agents", async () => {
  const { inProcess } = fleet();
  const [one, two] = [await inProcess(), await inProcess()];
  await two.admin('agent.add', { agent: 'bot' });
  const { env } = JSON.parse((await standin(['env', '--agent', 'bot', '--json'], { env: two.env })).stdout).data;
  await one.admin('ca.rotate', { dryRun: false });
  await one.admin('ca.finish', { dryRun: false });
  const { certificate } = await one.admin('ca.show');
  await expect.poll(() => readFileSync(env.SSL_CERT_FILE, 'utf8')).toContain(certificate);
});

test('neither the database nor a home holds a secret, a token or a key, and the password is masked', async () => {
  const { inProcess, sql, url } = fleet();
  const [replica, api] = [await inProcess(), await mockApi()];
  const { bot, key } = await replica.connect(api);
  const { password } = new URL(url);
  await bot.request(`${api.url}/${password}`, withPlaceholder);
  const records = JSON.stringify(await replica.requests());
  const texts = { database: everything(sql), records, logs: replica.logs.join(), ...filesIn(replica.home) };
  expect(texts.database).toContain(api.host);
  for (const value of [key, bot.token, password, replica.env.STANDIN_MASTER_KEY, 'PRIVATE KEY', 'MIGHAgEAMBMGByqGSM49'])
    expect(holding(value, texts)).toEqual([]);
});

test('with no master key in the environment, none is made', async () => {
  const { newEnv, sql } = fleet();
  const env = newEnv({ STANDIN_MASTER_KEY: undefined });
  await expect(operatorOf(env).admin('status')).rejects.toMatchObject({ code: 'master_key_missing' });
  expect([readdirSync(env.STANDIN_HOME), everything(sql)]).toEqual([['lock'], '']);
});

test.each([
  ['master_key_wrong', () => ({ STANDIN_MASTER_KEY: newMasterKey() })],
  ...['vault', 'audit', 'replica'].map((name) => [
    'newer_schema',
    (sql) => void sql(`update schema_versions set version = 999 where name = '${name}'`),
  ]),
])('%s stops start-up and changes no row', async (code, spoil) => {
  const { inProcess, newEnv, sql } = fleet();
  await operatorOf(newEnv()).admin('agent.add', { agent: 'bot' });
  const more = spoil(sql);
  const before = everything(sql);
  await expect(inProcess(more)).rejects.toMatchObject({ code });
  expect(everything(sql)).toBe(before);
});

test.each([
  ['empty', 'database_url_invalid', () => ''],
  ['of another kind', 'database_url_invalid', (password) => `mysql://standin:${password}@127.0.0.1/standin`],
  ['not escaped', 'database_url_invalid', (password) => `postgres://127.0.0.1:1/${password}@127.0.0.1/standin`],
  ['wrong in its password', 'database_unusable', (password) => Object.assign(new URL(CLUSTER), { password }).href],
  ['of a Latin-1 database', 'database_unusable', () => newDatabase(CLUSTER, "encoding 'LATIN1' template template0")],
])('a URL that is %s is refused, without showing the password', async (_, code, make) => {
  const password = randomBytes(6).toString('hex');
  const env = fleet().newEnv({ STANDIN_DATABASE_URL: make(password) });
  const { stdout, stderr } = await standin(['status', '--json'], { env });
  expect(JSON.parse(stderr).error.code).toBe(code);
  expect(stdout + stderr).not.toContain(password);
});

test('the master key changes under running replicas, and new ones need the new key', async () => {
  const { inProcess, newEnv } = fleet();
  const [running, api] = [await inProcess(), await mockApi()];
  const STANDIN_MASTER_KEY = newMasterKey();
  await rotateMasterKey(newEnv(), false, async () => STANDIN_MASTER_KEY);
  await expect(inProcess()).rejects.toMatchObject({ code: 'master_key_wrong' });
  const newer = await inProcess({ STANDIN_MASTER_KEY });
  const { key } = await newer.connect(api);
  await caughtUp(running, newer);
  await (await running.agent()).request(api.url, withPlaceholder);
  expect(api.requests.map(keyIn)).toEqual([key]);
  expect((await running.admin('audit.list', { kind: 'admin' })).records.at(-1)).toMatchObject({
    action: 'key.rotate',
    outcome: 'changed',
  });
});
