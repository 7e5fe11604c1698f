import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { findings } from '../audit/trail.ts';
import { withPlaceholder } from '../support/agent.ts';
import { serve } from '../support/cli.ts';
import { mockApi } from '../support/mock-api.ts';
import { startCluster } from '../support/postgres.ts';
import { allow, streamer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';
import { caughtUp, fleet, killed, readiness, unreliableWay } from './replicas.ts';

/** Two processes, each with agents that call without pause, and an operator whose changes go to both in turn. */
async function underLoad(cluster) {
  const all = fleet(cluster);
  const [replicas, api] = [[await all.asProcess(), await all.asProcess()], await mockApi()];
  await replicas[0].connect(api);
  await caughtUp(replicas[1], replicas[0]);
  const [statuses, added] = [new Set(), []];
  let [count, isOver] = [0, false];
  const hammer = async (replica) => {
    const tunnel = await (await replica.agent()).tunnel(api.host);
    while (!isOver) statuses.add((await tunnel.request(`/${count++}`, withPlaceholder)).status);
  };
  const change = async () => {
    for (let index = 0; !isOver; index++, await sleep(20)) {
      const agent = `added-${index}`;
      await replicas[index % 2].admin('agent.add', { agent }).then(
        () => added.push(agent),
        () => {},
      );
    }
  };
  const work = Promise.allSettled([...replicas, ...replicas].map(hammer).concat(change()));
  const goesOn = async () => {
    const [before] = [api.requests.length, await sleep(1200)];
    await expect.poll(() => api.requests.length).toBeGreaterThan(before + 200);
  };
  const stop = () => {
    isOver = true;
    return work;
  };
  onTestFinished(stop);
  const expectNothingLost = async ({ admin, env }) => {
    const recorded = async () => {
      const paths = [];
      for (let next = {}, lines; next; paths.push(...lines.matchAll(/"path":"(\/\d+)"/g)))
        ({ lines, next } = await admin('audit.export', next));
      return paths.map(([, path]) => path);
    };
    const missing = async () => {
      const paths = new Set(await recorded());
      return api.requests.filter(({ url }) => !paths.has(url)).length;
    };
    await expect.poll(missing, { interval: 500, timeout: 30_000 }).toBe(0);
    const paths = await recorded();
    expect(new Set(paths).size).toBe(paths.length);
    expect((await admin('agent.list')).agents.map(({ name }) => name)).toEqual(expect.arrayContaining(added));
    expect(await findings(env)).toEqual([]);
  };
  return { replicas, statuses, goesOn, stop, expectNothingLost };
}

test('kill -9 of a replica under load stops no other, and loses no record and no change', async () => {
  const { replicas, statuses, goesOn, stop, expectNothingLost } = await underLoad();
  await goesOn();
  await killed(replicas[1]);
  await goesOn();
  await stop();
  await serve({ env: replicas[1].env });
  expect([...statuses]).toEqual([200]);
  await expectNothingLost(replicas[0]);
});

test('kill -9 of PostgreSQL under load fails no request, and loses no record and no change', async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const { replicas, statuses, goesOn, stop, expectNothingLost } = await underLoad(cluster.url);
  for (const _ of [1, 2]) {
    await goesOn();
    await cluster.kill();
    await goesOn();
    await expect(replicas[0].admin('agent.add', { agent: 'late' })).rejects.toMatchObject({
      code: 'database_unavailable',
      retriable: true,
    });
    await cluster.start();
  }
  await goesOn();
  await stop();
  expect([...statuses]).toEqual([200]);
  await expectNothingLost(replicas[1]);
  expect(replicas.map(({ output }) => output.stderr).join()).not.toContain(cluster.password);
});

test('a replica that is silently cut off serves on, sends no secret after 30 s, and catches up', async () => {
  const { asProcess, inProcess, url } = fleet();
  const way = await unreliableWay(url);
  const [one, two] = [await inProcess(), await asProcess(way.env)];
  const [api, plain] = [await mockApi(streamer().respond), await mockApi(streamer().respond, { secure: false })];
  await one.connect(api, { agents: ['bot', 'peer'] });
  await allow(one.admin, plain);
  await allow(one.admin, api, { path: '/held', action: 'approve' });
  const gateway = await mockApi();
  new WebSocketServer({ server: gateway.server }).on('connection', (peer) => peer.on('error', () => {}));
  await one.connect(gateway, { name: 'gateway' });
  await caughtUp(two, one);
  const [bot, peer] = [await two.agent(), await two.agent('peer')];
  const withSecret = follow(await bot.open(`${api.url}/stream`, withPlaceholder));
  const without = follow(await bot.open(`${plain.url}/stream`));
  const tunnel = await bot.tunnel(api.host);
  const socket = await bot.tls(gateway.host);
  const webSocket = new WebSocket(`wss://${gateway.host}`, { ...withPlaceholder, createConnection: () => socket });
  await once(webSocket, 'open');
  const webSocketClosed = new Promise((resolve) => webSocket.on('error', () => {}).on('close', resolve));
  const held = bot.request(`${api.url}/held`, withPlaceholder);
  const [{ id }] = (await one.admin('approval.list', { waitSeconds: 10 })).approvals;

  way.silent = true;
  const cutAt = performance.now();
  await one.admin('agent.revoke', { agent: 'peer', secret: 'acme' });
  await one.admin('approval.approve', { id });
  expect((await tunnel.request('/early', withPlaceholder)).status).toBe(200);
  expect(await withSecret.ended).toBe('broken');
  expect(performance.now() - cutAt).toBeGreaterThan(25_000);
  await webSocketClosed;
  expect((await held).refusal).toBe('replica_out_of_date');
  const refusal = await tunnel.request('/refused', withPlaceholder);
  expect([refusal.status, JSON.parse(refusal.text)]).toMatchObject([
    503,
    { error: 'replica_out_of_date', retriable: true },
  ]);
  expect([await readiness(two), await readiness(one)]).toEqual(['replica_out_of_date', 'ready']);
  expect((await two.admin('status')).replica).toMatchObject({ sendsSecrets: false, problem: { status: 503 } });
  expect((await bot.request(`${plain.url}/plain`)).status).toBe(200);
  expect(await Promise.race([without.ended, sleep(50, 'open')])).toBe('open');

  way.silent = false;
  await expect.poll(() => readiness(two)).toBe('ready');
  expect((await two.admin('status')).replica).toEqual({ sendsSecrets: true });
  expect((await peer.request(api.url, withPlaceholder)).refusal).toBe('credential_not_found');
  expect((await bot.request(`${api.url}/after`, withPlaceholder)).status).toBe(200);
  await expect
    .poll(async () => (await one.requests()).map(({ path }) => path), { interval: 500, timeout: 45_000 })
    .toEqual(expect.arrayContaining(['/early', '/refused', '/plain', '/after']));
  expect(api.requests.map(({ url }) => url)).toEqual(['/stream', '/early', '/after']);
  expect(await findings(one.env)).toEqual([]);
});
