import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { operatorOf, startStandin } from '../support/standin.ts';
import { DAY, edit, findings, REFUSED, record } from './trail.ts';

async function aged(...days) {
  const env = { STANDIN_HOME: tempFolder() };
  for (const age of days) await record(env, (call) => call({ at: Date.now() - age * DAY, path: `/${age}` }));
  const { admin } = operatorOf(env);
  const left = async () => (await admin('audit.list')).records.map(({ path, action }) => path ?? action);
  return { env, admin, left };
}

test('prune shows what it would delete, deletes only when told, is recorded, and leaves a trail that verifies', async () => {
  const { env, admin, left } = await aged(50, 40, 2);
  const prune = (...flags) => standin(['audit', 'prune', '--before', '30d', ...flags], { env });
  expect((await prune()).stdout).toContain('Would delete 2 records');
  expect(await left()).toEqual(['/2', '/40', '/50']);
  await prune('--no-dry-run');
  expect(await left()).toEqual(['audit.prune', '/2']);
  expect(await findings(env)).toEqual([]);
  expect((await admin('audit.summary', { since: new Date(0).toISOString() })).total).toBe(1);

  edit(env, `delete from audit where entry like '%/2"%'`);
  expect(await findings(env)).toMatchObject([{ problem: 'removed' }]);
});

test('a server prunes what is over 90 days old by itself', async () => {
  const { env, admin, left } = await aged(92, 89);
  await startStandin({ env });
  await expect.poll(left, { timeout: 20_000 }).toEqual(['audit.prune', '/89']);
  expect((await admin('audit.list')).records[0]).toMatchObject({ actor: 'standin' });
  expect(await findings(env)).toEqual([]);
});

test('a shorter retention that would delete records is set only with --no-dry-run', async () => {
  const { env, admin } = await aged(50, 2);
  const shorten = (...flags) => standin(['audit', 'retention', '--max-age-days', '30', ...flags], { env });
  expect((await shorten()).stdout).toContain('would delete 1 records');
  expect(await admin('audit.retention')).toMatchObject({ maxAgeDays: 90 });
  await shorten('--no-dry-run');
  expect(await admin('audit.retention')).toMatchObject({ maxAgeDays: 30 });
});

test('a link that is made to look old is not pruned', async () => {
  const { env, admin } = await aged(3, 2, 1);
  edit(env, `update audit_links set body = replace(body, '"time":1', '"time":')`);
  expect((await admin('audit.prune')).records).toBe(0);
});

test.each([
  ["an agent's refusals", { agent: 'noisy' }, REFUSED],
  ['calls with no token', { agent: undefined }, REFUSED],
  ['requests', { agent: 'noisy' }, undefined],
])('a flood of %s pushes out only its like', async (_, entry, result) => {
  const { env, admin } = await aged();
  await admin('audit.retention', { maxMegabytes: 1, maxRefusalMegabytes: 1 });
  await record(env, (call) => {
    call({ agent: 'quiet' }, REFUSED);
    if (result) call({ agent: 'quiet' });
    for (let index = 0; index < 12_000; index++) call(entry, result);
  });
  expect((await admin('audit.prune', { dryRun: false })).records).toBeGreaterThan(8192);
  const { held } = await admin('audit.retention');
  expect(Math.max(held.bytes, held.refusalBytes)).toBeLessThan(2 ** 20);
  expect((await admin('audit.list', { agent: 'quiet' })).records).toHaveLength(result ? 2 : 1);
  const { records } = await admin('audit.list', { kind: 'admin' });
  expect(records.map(({ action }) => action)).toEqual(['audit.prune', 'audit.retention']);
  expect(await findings(env)).toEqual([]);
});
