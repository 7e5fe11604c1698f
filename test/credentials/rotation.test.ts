import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { standin as cli } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

/** An API that takes the keys in `valid`, holds `/stream` open, and repeats any `?say=`. */
async function service(settings = {}) {
  const valid = new Set();
  const api = await mockApi(({ headers, url }, response) => {
    if (!valid.has(headers.authorization?.slice(7))) response.writeHead(401).end();
    else if (url === '/stream') response.write('open\n');
    else response.end(api.say ?? 'ok');
  });
  const standin = await startStandin();
  const { key, bot } = await standin.connect(api, { checkUrl: `${api.url}/me`, ...settings });
  const issue = () => [...valid.add(newKey())].at(-1);
  valid.add(key);
  const rotate = (value, more = {}) => standin.admin('secret.rotate', { name: 'acme', value, ...more });
  const show = () => standin.admin('secret.show', { name: 'acme' });
  return { ...standin, api, valid, key, bot, issue, rotate, show };
}

test('100 rotations under load fail no request, and none sent afterwards carries an older key', async () => {
  const { api, bot, key, issue, rotate } = await service();
  const keys = [key];
  const statuses = new Set();
  let done = 0;
  const callers = Array.from({ length: 8 }, async () => {
    const tunnel = await bot.tunnel(api.host);
    while (done < 100) statuses.add((await tunnel.request(`/?after=${done}`, withPlaceholder)).status);
  });
  for (; done < 100; done++) await rotate(keys[keys.push(issue()) - 1]);
  await Promise.all(callers);

  const calls = api.requests.filter(({ url }) => url.includes('after='));
  expect([...statuses]).toEqual([200]);
  expect(calls.length).toBeGreaterThan(100);
  expect(
    calls.filter(({ url, headers }) => keys.indexOf(headers.authorization.slice(7)) < Number(url.slice(8))),
  ).toEqual([]);
});

test('a key that the service rejects is not stored, unless the check is skipped', async () => {
  const { api, bot, rotate, show, admin } = await service();
  const bad = newKey();
  await expect(rotate(bad)).rejects.toMatchObject({
    code: 'key_rejected',
    message: expect.stringContaining('answered 401'),
  });
  expect((await bot.request(api.url, withPlaceholder)).status).toBe(200);
  expect((await admin('audit.list')).records).toContainEqual(
    expect.objectContaining({ action: 'secret.check', status: 401 }),
  );
  await rotate(bad, { check: false });
  expect((await show()).version).toBe(2);
});

test('a service that cannot be reached does not stop a rotation, and the reply says so', async () => {
  const { api, rotate, issue } = await service();
  api.server.close();
  expect(await rotate(issue())).toMatchObject({ version: 2, trial: { verdict: 'unknown' } });
});

test("the check URL must be on the secret's own hosts", async () => {
  await expect(service({ checkUrl: 'https://elsewhere.test/me' })).rejects.toThrow("not on one of the secret's hosts");
});

test('a rollback brings the earlier key back, and every version stays scrubbed', async () => {
  const { api, bot, key, issue, rotate, admin } = await service();
  const second = issue();
  await rotate(second);
  expect(await admin('secret.rollback', { name: 'acme' })).toMatchObject({ version: 3 });
  api.say = `${key} ${second}`;
  expect((await bot.request(api.url, withPlaceholder)).text).toBe(api.say.replace(/\S/g, '*'));
  expect(api.requests.at(-1).headers.authorization).toBe(`Bearer ${key}`);
});

test('a compromised key loses its streams, cannot come back, and its users are listed', async () => {
  const { api, bot, key, issue, rotate, admin, env } = await service();
  const oldStream = (await bot.open(`${api.url}/stream`, withPlaceholder)).toArray().catch(({ message }) => message);
  await bot.request(api.url, withPlaceholder);
  await expect(rotate(key, { compromised: true })).rejects.toMatchObject({ code: 'value_compromised' });

  const { stdout } = await cli(['rotate', 'acme', '--compromised'], { env, input: issue() });
  expect(stdout).toMatch(/^1 +bot +2 +\d{4}-/m);
  expect(await oldStream).toBe('aborted');
  await expect(admin('secret.rollback', { name: 'acme' })).rejects.toMatchObject({ code: 'version_barred' });
  await expect(rotate(key)).rejects.toMatchObject({ code: 'value_compromised' });
});

test('an ordinary rotation leaves streams running', async () => {
  const { api, bot, issue, rotate, requests } = await service();
  (await bot.open(`${api.url}/stream`, withPlaceholder)).on('error', () => {});
  await rotate(issue());
  expect(await requests()).toMatchObject([{ outcome: 'in_flight' }]);
});

test('a secret shows its last use, and that the API has begun to reject it, until it is rotated', async () => {
  const { api, bot, key, valid, show, admin, issue, rotate } = await service();
  expect(await show()).toMatchObject({ lastUsedAt: null, rejected: false });
  await bot.request(api.url, withPlaceholder);
  expect(await show()).toMatchObject({ lastUsedAt: expect.any(String), rejected: false });
  valid.delete(key);
  await bot.request(api.url, withPlaceholder);
  expect((await admin('status')).secretWarnings).toEqual(['The API rejects secret "acme". Run: standin rotate acme']);
  expect(await rotate(issue())).toMatchObject({ rejected: false });
});

test('a secret past its maximum age is reported, and a rollback does not make it young', async () => {
  const { admin, issue, rotate } = await service({ maxAgeDays: 7 });
  expect((await admin('status')).secretWarnings).toEqual([]);
  skipSeconds(8 * 86_400);
  expect((await admin('status')).secretWarnings).toEqual([expect.stringContaining('is 8 days old')]);
  expect(await rotate(issue())).toMatchObject({ overdue: false });
  expect(await admin('secret.rollback', { name: 'acme' })).toMatchObject({ overdue: true });
});
