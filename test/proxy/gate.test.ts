import { expect, test, vi } from 'vitest';
import { LocalApprovalStore } from '../../src/approvals/local-store.ts';
import { LocalRateCounter } from '../../src/policy/rate-counter.ts';
import { holdingScene } from '../support/approvals.ts';
import { applyPolicy, scene } from '../support/scene.ts';

const down = () => Promise.reject(new Error('the database is down'));

test('a counter may answer later, is asked only under a limit, and means no when it fails', async ({
  onTestFinished,
}) => {
  const { take } = LocalRateCounter.prototype;
  const slow = vi.spyOn(LocalRateCounter.prototype, 'take').mockImplementation(async function (charges) {
    return take.call(this, charges);
  });
  onTestFinished(() => slow.mockRestore());
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, path: '/search', action: 'allow', limit: '1/day' }]);
  const statuses = [];
  for (const path of ['/other', '/search', '/search']) statuses.push((await bot.request(api.url + path)).status);
  expect([statuses, slow.mock.calls.length]).toEqual([[200, 200, 429], 2]);
  slow.mockImplementation(down);
  expect(await bot.request(`${api.url}/search`)).toMatchObject({ status: 503, refusal: 'store_unavailable' });
});

test('a store of approvals that fails means no, and frees the place', async ({ onTestFinished }) => {
  const { api, bot, hold } = await holdingScene({ server: { limits: { heldRequestsPerAgent: 1 } } });
  const failing = vi.spyOn(LocalApprovalStore.prototype, 'hold').mockImplementationOnce(down);
  onTestFinished(() => failing.mockRestore());
  expect((await bot.request(`${api.url}/merge`)).refusal).toBe('store_unavailable');
  await hold();
  expect(api.sockets).toEqual([]);
});
