import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Vault } from '../../src/vault/vault.ts';
import { post, withPlaceholder } from '../support/agent.ts';
import { skipSeconds } from '../support/clock.ts';
import { mockApi } from '../support/mock-api.ts';
import { applyPolicy } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { caughtUp, fleet, killed } from './replicas.ts';

async function twoUnder(rule, second = 'inProcess') {
  const all = fleet();
  const [one, two, api] = [await all.inProcess(), await all[second](), await mockApi()];
  await one.connect(api);
  await applyPolicy(one.admin, [{ host: api.host, ...rule }]);
  await caughtUp(two, one);
  const exclude = [];
  /** At the second replica, as the first sees it. */
  const hold = async (path) => {
    const reply = (await two.agent())
      .request(api.url + path, post('{"note":"for the operator"}'))
      .catch((error) => error);
    const [{ id }] = (await one.admin('approval.list', { waitSeconds: 10, exclude })).approvals;
    exclude.push(id);
    return { id, reply };
  };
  return { ...all, one, two, api, hold };
}

test('a limit lets through exactly its burst, however requests are spread', async () => {
  const { one, two, api } = await twoUnder({ action: 'allow', limit: '21/day' });
  const bots = [await one.agent(), await two.agent()];
  const replies = await Promise.all(
    Array.from({ length: 50 }, (_, index) => bots[index % 2].request(api.url, withPlaceholder)),
  );
  expect(api.requests).toHaveLength(21);
  expect(replies.filter(({ refusal }) => refusal === 'rate_limited')).toHaveLength(29);
  expect(Number(replies.find(({ refusal }) => refusal).headers['retry-after'])).toBeCloseTo(86_400 / 21, -2);
});

test('of two decisions at two replicas, one counts', async () => {
  const { one, two, api, hold } = await twoUnder({ action: 'approve' });
  const { id, reply } = await hold('/');
  const [yes, no] = await Promise.allSettled([
    one.admin('approval.approve', { id }),
    two.admin('approval.deny', { id }),
  ]);
  expect([yes.reason?.code, no.reason?.code].sort()).toEqual(['approval_decided', undefined]);
  expect([(await reply).status, api.requests.length]).toEqual(yes.value ? [200, 1] : [403, 0]);
});

test('editing the database approves nothing, and shows nothing of a held request', async () => {
  const { one, api, hold, sql } = await twoUnder({ action: 'approve' });
  const [genuine, copied, written, disguised] = [
    await hold('/genuine'),
    await hold('/a'),
    await hold('/b'),
    await hold('/c'),
  ];
  await one.admin('approval.approve', { id: genuine.id });
  const from = (column) => `${column} = (select ${column} from approvals where id = '${genuine.id}')`;
  sql(`update approvals set ${from('ending')} where id = '${copied.id}'`);
  sql(`update approvals set ending = '{"state":"approved","by":"local"}' where id = '${written.id}'`);
  sql(`update approvals set ${from('request')} where id = '${disguised.id}'`);
  await expect(one.admin('approval.approve', { id: disguised.id })).rejects.toMatchObject({
    code: 'approval_not_found',
  });
  const replies = await Promise.all([genuine, copied, written].map(({ reply }) => reply));
  expect(replies.map(({ status }) => status)).toEqual([200, 403, 403]);
  expect(api.requests.map(({ url }) => url)).toEqual(['/genuine']);
  expect(sql('table approvals')).not.toContain('for the operator');
});

test('a revocation made before an approval holds, even if the approval reaches the replica first', async () => {
  const { one, api, hold } = await twoUnder({ action: 'approve' });
  const { id, reply } = await hold('/');
  const { catchUp } = Vault.prototype;
  vi.spyOn(Vault.prototype, 'catchUp').mockImplementation(async function () {
    await sleep(1500);
    return catchUp.call(this);
  });
  onTestFinished(() => vi.restoreAllMocks());
  await sleep(300);
  await one.admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  await one.admin('approval.approve', { id });
  expect([(await reply).status, api.requests]).toEqual([403, []]);
});

test('a replica whose clock is ahead says so, and still lists and decides what another holds', async () => {
  const { one, hold } = await twoUnder({ action: 'approve' }, 'asProcess');
  const { id, reply } = await hold('/');
  skipSeconds(600);
  expect((await one.admin('approval.list')).approvals).toMatchObject([{ id }]);
  await one.admin('approval.approve', { id });
  expect((await reply).status).toBe(200);
  await expect.poll(() => one.logs.join()).toMatch(/clock is (59|60)\d s ahead of/);
});

test("a dead replica's held requests go away", async () => {
  const { one, two, hold } = await twoUnder({ action: 'approve' }, 'asProcess');
  const { id } = await hold('/');
  await killed(two);
  await expect.poll(async () => (await one.admin('approval.list')).approvals, { interval: 250 }).toEqual([]);
  await expect(one.admin('approval.approve', { id })).rejects.toMatchObject({ code: 'approval_expired' });
});

test('a command with no server does not claim that nothing is held', async () => {
  await expect(operatorOf(fleet().newEnv()).admin('approval.list')).rejects.toMatchObject({ code: 'server_required' });
});
