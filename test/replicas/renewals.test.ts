import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { serve } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { newKey } from '../support/fixtures.ts';
import { mockIssuer } from '../support/issuer.ts';
import { mockApi } from '../support/mock-api.ts';
import { keyIn } from '../support/scene.ts';
import { filesIn, holding } from '../support/traces.ts';
import { caughtUp, fleet, killed, readiness, unreliableWay } from './replicas.ts';

async function connected(replica, answer) {
  const issuer = await mockIssuer();
  if (answer) issuer.answer = answer;
  const api = await mockApi((_, response) => response.end(issuer.issued.map((reply) => reply.access_token).join()));
  const value = JSON.stringify({ client_id: 'app', client_secret: newKey(), refresh_token: newKey() });
  await replica.connect(api, { value, source: { kind: 'oauth2', tokenUrl: issuer.tokenUrl } });
  const call = async (at) => (await at.agent()).request(api.url, withPlaceholder);
  /** Each refresh must present what the one before was given. */
  const expectOneChain = (length) =>
    expect(issuer.forms.slice(1).map((form) => form.refresh_token)).toEqual(
      Array.from({ length: length - 1 }, (_, index) => issuer.issued[index].refresh_token),
    );
  return { issuer, api, call, expectOneChain };
}

async function anHourOn(...replicas) {
  skipSeconds(3700);
  for (const replica of replicas) await expect.poll(() => readiness(replica)).toBe('ready');
}

test('requests at two replicas cause one refresh, and each refresh uses the successor of the last', async () => {
  const { inProcess } = fleet();
  const [one, two] = [await inProcess(), await inProcess()];
  const { issuer, api, call, expectOneChain } = await connected(one, (reply) => sleep(100, [200, reply]));
  await caughtUp(two, one);
  for (const [round, callers] of [[one, two, one, two], [one], [two], [two, one], [one]].entries()) {
    await anHourOn(one, two);
    await Promise.all(callers.map(call));
    expect(api.requests.splice(0).map(keyIn)).toEqual(callers.map(() => issuer.issued[round + 1].access_token));
  }
  expectOneChain(6);
});

test('tokens that one replica minted are scrubbed by another, also by one that started later', async () => {
  const { inProcess } = fleet();
  const [one, two] = [await inProcess(), await inProcess()];
  const { issuer, call } = await connected(one);
  await caughtUp(two, one);
  for (const _ of [1, 2]) {
    await anHourOn(one, two);
    await call(one);
    await caughtUp(two, one);
  }
  const masked = '*'.repeat(issuer.issued[0].access_token.length);
  expect((await call(two)).text.split(',')).toEqual([masked, masked, masked]);
  expect((await call(await inProcess())).text.split(',').slice(1)).toEqual([masked, masked]);
});

test.each(['waits for the database', 'is killed and started again'])(
  'a refresh token that comes while the database is away is not lost, if its replica %s',
  async (fate) => {
    const { asProcess, inProcess, url } = fleet();
    const way = await unreliableWay(url);
    const [one, two] = [await asProcess(way.env), await inProcess()];
    const { issuer, call, expectOneChain } = await connected(one, (reply) => [200, { ...reply, expires_in: 1 }]);
    await caughtUp(two, one);
    await sleep(1100);
    issuer.answer = (reply) => {
      way.silent ||= issuer.issued.length === 2;
      return [200, reply];
    };
    const first = call(one).catch(() => {});
    await expect.poll(() => filesIn(one.home)).toHaveProperty(['replica/unsaved']);
    expect(holding(issuer.issued[1].refresh_token, filesIn(one.home))).toEqual([]);

    if (fate.includes('killed')) {
      await killed(one);
      way.silent = false;
      await serve({ env: one.env });
    }
    const second = call(two);
    await first;
    way.silent = false;
    expect((await second).status).toBe(200);
    await expect.poll(() => filesIn(one.home)).not.toHaveProperty(['replica/unsaved']);
    expectOneChain(3);
  },
);
