import { expect, test } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { tempFolder } from '../support/fixtures.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { caughtUp, fleet, unreliableWay } from './replicas.ts';

test("a revoked admin token gets no agent's token from a replica that is cut off", async () => {
  const { inProcess, asProcess, url } = fleet();
  const way = await unreliableWay(url);
  const [one, two] = [await inProcess(), await asProcess(way.env)];
  await one.admin('agent.add', { agent: 'bot' });
  const { token } = await one.admin('admin.token', { name: 'former' });
  await caughtUp(two, one);
  way.silent = true;
  await one.admin('admin.revoke', { name: 'former' });
  const call = callAdmin({ STANDIN_URL: two.adminUrl, STANDIN_TOKEN: token }, 'agent.access', { agent: 'bot' });
  await expect(call).rejects.toMatchObject({ code: 'database_unavailable' });
});

test('a change whose commit got no answer is not on record as failed', async () => {
  const { inProcess, sql } = fleet();
  const replica = await inProcess();
  sql(`create function hang_up() returns trigger language plpgsql
      as 'begin perform pg_terminate_backend(pg_backend_pid()); perform pg_sleep(1); return null; end';
    create constraint trigger late after insert on commits initially deferred for each row execute function hang_up()`);
  await expect(replica.admin('agent.add', { agent: 'bot' })).rejects.toMatchObject({ code: 'database_unavailable' });
  expect((await replica.admin('audit.list', { kind: 'admin' })).records).toMatchObject([{ outcome: 'interrupted' }]);
});

test('a command with the URL does not go to a server on SQLite', async () => {
  const STANDIN_HOME = tempFolder();
  await startStandin({ env: { STANDIN_HOME, STANDIN_DATABASE_URL: undefined } });
  await expect(operatorOf(fleet().newEnv({ STANDIN_HOME })).admin('status')).rejects.toMatchObject({
    code: 'other_vault',
  });
});
