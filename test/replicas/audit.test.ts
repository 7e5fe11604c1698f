import { expect, test } from 'vitest';
import { WRITERS } from '../../src/audit/record.ts';
import { findings, record } from '../audit/trail.ts';
import { withPlaceholder } from '../support/agent.ts';
import { STANDIN, start } from '../support/cli.ts';
import { mockApi } from '../support/mock-api.ts';
import { streamer } from '../support/scene.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { caughtUp, fleet, killed } from './replicas.ts';

async function streaming(kind) {
  const all = fleet();
  const { streams, respond } = streamer();
  const [one, two, api] = [await all.inProcess(), await all[kind](), await mockApi(respond)];
  await one.connect(api);
  await caughtUp(two, one);
  (await (await two.agent()).open(`${api.url}/stream`, withPlaceholder)).on('error', () => {}).resume();
  await expect.poll(() => one.requests()).toMatchObject([{ outcome: 'in_flight' }]);
  return { ...all, one, two, api, streams };
}

test("one replica's restart leaves another's requests under way, and counts them", async () => {
  const { one, streams } = await streaming('inProcess');
  await one.server.stop();
  const again = await startStandin({ env: one.env });
  expect(await again.admin('audit.summary')).toMatchObject({ outcomes: { in_flight: 1 } });
  await again.admin('audit.prune', { before: new Date().toISOString(), dryRun: false });
  expect(await findings(again.env)).toEqual([]);
  streams[0].end();
  await expect.poll(() => again.requests()).toMatchObject([{ outcome: 'forwarded' }]);
  expect(await findings(again.env)).toEqual([]);
});

test('a replica whose home is lost raises no alarm, and its open records are ended in time', async () => {
  const { one, two, inProcess, newEnv } = await streaming('asProcess');
  await killed(two);
  expect(await findings((await inProcess()).env)).toEqual([]);
  const afterMinutes = async (minutes) => {
    await record(newEnv(), async (_, audit) => {
      for (let time = Date.now(), end = time + minutes * 60_000; time <= end; time += 30_000) {
        Date.now.mockReturnValue(time);
        await audit.ask((store) => store.attend());
      }
    });
    return (await one.requests())[0].outcome;
  };
  expect([await afterMinutes(9), await afterMinutes(11)]).toEqual(['in_flight', 'interrupted']);
  expect(await findings(one.env)).toEqual([]);
});

test('a writer whose clock is ahead does not take a living one for gone', async () => {
  const { newEnv } = fleet();
  const env = newEnv();
  await record(env, async (_, living) => {
    const id = living.begin({ kind: 'request', path: '/long' });
    await living.settle();
    await record(newEnv(), async (_, ahead) => {
      for (let time = Date.now(), end = time + 11 * 60_000; time <= end; time += 30_000) {
        for (const [audit, skew] of [
          [living, 0],
          [ahead, 3_600_000],
        ]) {
          Date.now.mockReturnValue(time + skew);
          await audit.ask((store) => store.attend());
        }
      }
    });
    living.end(id, { outcome: 'forwarded', status: 200 });
  });
  expect(await operatorOf(env).requests()).toMatchObject([{ outcome: 'forwarded' }]);
});

test('tail shows a record that arrives after a later one of another writer', async () => {
  const { inProcess, newEnv } = fleet();
  const replica = await inProcess();
  await replica.admin('agent.add', { agent: 'first' });
  const { output } = start(process.execPath, [STANDIN, 'audit', 'tail', '--json'], { env: replica.env });
  await expect.poll(() => output.stdout).toContain('first');
  await record(newEnv(), async (call, audit) => {
    call({ path: '/earlier' });
    await replica.admin('agent.add', { agent: 'later' });
    await replica.requests();
    await audit.settle();
  });
  await expect.poll(() => output.stdout).toMatch(/^(?=.*\/earlier)(?=.*later)/s);
  expect(output.stdout.trim().split('\n')).toHaveLength(3);
});

test('writers at one instant get different ids, and more writers than there are numbers can come and go', async () => {
  const { newEnv } = fleet();
  const at = Date.now() + 60_000;
  const write = () => record(newEnv(), (call) => [call({ at }), call({ at })]);
  const ids = [];
  while (ids.length <= 2 * WRITERS) ids.push(...(await Promise.all([write(), write(), write()])).flat());
  const env = newEnv();
  expect(await operatorOf(env).requests()).toHaveLength(new Set(ids).size);
  expect([new Set(ids).size, await findings(env)]).toEqual([ids.length, []]);
});

const TABLES = ['audit', 'audit_links', 'audit_head'];

test.each(['running', 'stopped'])('a trail that is rolled back is found by a replica that was %s', async (state) => {
  const { inProcess, newEnv, sql } = fleet();
  const replica = await inProcess();
  sql(TABLES.map((table) => `create table old_${table} as table ${table}`).join(';'));
  await replica.admin('agent.add', { agent: 'bot' });
  expect(await findings(replica.env)).toEqual([]);
  if (state === 'stopped') await replica.server.stop();
  sql(TABLES.map((table) => `delete from ${table}; insert into ${table} table old_${table}`).join(';'));
  expect((await findings(replica.env))[0]).toMatchObject({ problem: 'cut_off' });
  expect((await findings(newEnv()))[0]).toMatchObject({ problem: 'cut_off' });
});

test('a trail that is deleted is found from a new home', async () => {
  const { newEnv, sql } = fleet();
  await operatorOf(newEnv()).admin('agent.add', { agent: 'bot' });
  sql(`truncate ${TABLES.join()}`);
  expect(await findings(newEnv())).toMatchObject([{ problem: 'deleted' }]);
});
