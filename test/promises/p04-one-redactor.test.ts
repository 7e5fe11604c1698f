import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { newKey } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { filesIn, holding } from '../support/traces.ts';

const random = (length) => randomBytes(length).toString('hex').slice(0, length);

test.each([
  ['a vaulted value', ({ key }) => key],
  ["an agent's token", ({ bot }) => bot.token],
  ['an admin token', async ({ admin }) => (await admin('admin.token')).token],
  ['a GitHub token that is not in the vault', () => `${'ghp'}_${random(36)}`],
  ['an Anthropic key that is not in the vault', () => `${'sk-ant'}-api03-${random(93)}AA`],
])('%s is masked in logs, audit records, refusals and files', async (_, make) => {
  const world = await scene();
  const { api, bot, requests, logs, home } = world;
  const value = await make(world);
  await bot.request(`${api.url}/a/${value}?b=${value}`);
  const refusal = await bot.request(`https://denied.invalid/${value}`);

  const records = JSON.stringify(await requests());
  expect(records).toContain('/a/****');
  expect(holding(value, { records, logs: logs.join(''), refusal: refusal.text, ...filesIn(home) })).toEqual([]);
});

test('a mask keeps the last four characters, and none of a value under 16 characters', async () => {
  const { api, bot, key, connect, requests, env } = await scene();
  const [short, long] = [`k${random(14)}`, `k${random(15)}`];
  await connect(api, { name: 'short', value: short });
  await connect(api, { name: 'long', value: long });
  const masked = `/****${key.slice(-4)}/****/****${long.slice(-4)}/`;

  expect((await standin(['redact'], { env, input: `/${key}/${short}/${long}/\n` })).stdout).toBe(`${masked}\n`);
  await bot.request(`${api.url}/${key}/${short}/${long}/`);
  expect(await requests()).toMatchObject([{ path: masked }]);
});

test('a value stays masked after it was rotated away, and after its secret was removed', async () => {
  const { bot, key, admin, requests, logs } = await scene();
  await admin('secret.rotate', { name: 'acme', value: newKey() });
  await bot.request(`https://denied.invalid/${key}`);
  await admin('secret.remove', { name: 'acme', dryRun: false });
  await bot.request(`https://denied.invalid/${key}`);
  expect(holding(key, { records: JSON.stringify(await requests()), logs: logs.join('') })).toEqual([]);
});

test('only env and admin token print a token, and repeating them invalidates nothing', async () => {
  const { api, bot, env } = await scene();
  const printed = async (line) => {
    const { stdout, stderr } = await standin([...line.split(' '), '--json'], { env });
    return [...new Set((stdout + stderr).match(/standin_[a-z]+_[\da-f]{16,}/g))];
  };
  expect(await printed('env --agent bot')).toEqual([bot.token]);
  const admin = await printed('admin token');
  expect(admin).toHaveLength(1);
  expect(await printed('admin token')).toEqual(admin);
  expect((await bot.request(api.url)).status).toBe(200);

  const others = ['status', 'agent add new', 'agent list', 'agent rotate-token bot', 'admin list', 'audit list'];
  expect((await Promise.all(others.map(printed))).flat()).toEqual([]);
});

test('a credential that is known only by its query key is masked also as the first parameter', async () => {
  const { api, bot, requests, logs, home } = await scene();
  const value = random(24);
  await bot.request(`${api.url}/a?token=${value}`);
  const records = JSON.stringify(await requests());
  expect(logs.join('')).toContain(`token=****${value.slice(-4)}`);
  expect(holding(value, { records, logs: logs.join(''), ...filesIn(home) })).toEqual([]);
});
