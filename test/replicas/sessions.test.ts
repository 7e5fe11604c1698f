import { expect, test } from 'vitest';
import { caughtUp, fleet } from './replicas.ts';

const post = (replica, path, token, body = {}) =>
  fetch(replica.adminUrl + path, {
    method: 'POST',
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });

test("a token's link works once among all replicas, and its session works and ends at each", async () => {
  const { inProcess } = fleet();
  const replicas = [await inProcess(), await inProcess()];
  const [one, two] = replicas;
  const { token } = await one.admin('admin.token');
  const { code } = await (await post(one, '/admin/dashboard.link', token)).json();
  await caughtUp(two, one);

  const replies = await Promise.all(
    replicas.map((replica) => post(replica, '/dashboard/sign-in', '', { token: code })),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 401]);
  const session = (await replies.find(({ ok }) => ok).json()).token;
  const statuses = () =>
    Promise.all(replicas.map(async (own) => (await post(own, '/admin/agent.list', session)).status));
  await expect.poll(statuses).toEqual([200, 200]);
  await post(two, '/dashboard/sign-out', session);
  await expect.poll(statuses).toEqual([401, 401]);
});
