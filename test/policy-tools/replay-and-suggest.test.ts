import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatId } from '../../src/audit/record.ts';
import { PathPattern } from '../../src/policy/path-pattern.ts';
import { readingsOf } from '../../src/policy/path-readings.ts';
import { pathSchema } from '../../src/policy/schema.ts';
import { PathSummary } from '../../src/policy-tools/path-summary.ts';
import { visitRecorded } from '../../src/policy-tools/recorded.ts';
import { post } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, applyPolicy, scene } from '../support/scene.ts';

async function send(bot, api, ...lines) {
  const statuses = [];
  for (const [method, path] of lines.map((line) => line.split(' ')))
    statuses.push((await bot.request(api.url + path, { method })).status);
  return statuses;
}

test('replay shows what a draft would deny, hold, limit and newly allow, and applies nothing', async () => {
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, path: '/closed', action: 'deny' }]);
  await send(bot, api, 'GET /a', 'DELETE /a/1', 'DELETE /a/2', 'PUT /merge', 'GET /closed', 'POST /mcp');
  await send(bot, api, ...Array(5).fill('GET /search'));
  const rules = [
    { name: 'no-deletes', methods: ['DELETE'], action: 'deny' },
    { name: 'merges', path: '/merge', action: 'approve' },
    { name: 'search', path: '/search', action: 'allow', limit: '2/hour' },
    { name: 'tools', path: '/mcp', tools: ['drop'], action: 'deny' },
  ].map((rule) => ({ ...rule, host: api.host }));
  const result = await admin('policy.replay', { draft: { name: 'custom', rules } });
  expect(result).toMatchObject({ agents: ['bot'], requests: 11, changed: 8, complete: true });
  expect(result.changes.map(({ count, before, after, rule, path }) => [count, before, after, rule, path])).toEqual([
    [3, 'allow', 'limit', 'search', '/search'],
    [2, 'allow', 'deny', 'no-deletes', '/a/1'],
    [1, 'allow', 'approve', 'merges', '/merge'],
    [1, 'deny', 'allow', null, '/closed'],
    [1, 'allow', 'unknown', 'tools', '/mcp'],
  ]);
  const since = new Date(Date.now() + 1000).toISOString();
  expect(await admin('policy.replay', { draft: 'name: custom', since })).toMatchObject({ requests: 0 });
  expect(await send(bot, api, 'DELETE /a/1', 'GET /closed')).toEqual([200, 403]);
});

test('a fault in a draft is reported with its line, in a short text or a long one, or with its place in an object', async () => {
  const { admin } = await scene();
  const text = (count) => `name: x\nrules:\n${'  - { host: a.test, action: allow }\n'.repeat(count)}`;
  for (const count of [1, 500]) {
    const draft = `${text(count)}  - { host: a.test, action: allow, limit: 5/week }`;
    await expect(admin('policy.replay', { draft })).rejects.toThrow(
      `draft:${count + 3}: rules.${count}.limit: a limit`,
    );
  }
  expect((await admin('policy.apply', { policy: text(500) })).rules).toHaveLength(500);
  const draft = { name: 'x', rules: [{ host: 'a.test', action: 'deny', limit: '1/day' }] };
  await expect(admin('policy.replay', { draft })).rejects.toThrow('draft.rules.0.limit: a deny');
});

test('a suggested policy allows what was done and no more, and keeps denials, approvals and limits', async () => {
  const { api, bot, admin, env } = await scene();
  const local = await mockApi(undefined, { secure: false });
  await allow(admin, local);
  await applyPolicy(
    admin,
    [
      { path: '/users/0', action: 'deny' },
      { path: '/users/9', action: 'approve' },
      { path: '/search', action: 'allow', limit: '2/day' },
      { path: '/mcp', tools: ['read'], action: 'allow' },
      { path: '/mcp', action: 'deny' },
    ].map((rule) => ({ ...rule, host: api.host })),
  );
  await send(bot, api, 'GET /users/1', 'GET /users/2', 'POST /notes', 'GET /users/0', 'GET /search', 'GET /p/a%2Fb/x');
  await send(bot, local, 'GET /models');
  const mcp = (method) =>
    bot.request(`${api.url}/mcp`, post(JSON.stringify({ jsonrpc: '2.0', method, params: { name: 'read' } })));
  await mcp('initialize');
  await mcp('tools/call');

  const file = join(tempFolder(), 'least.yaml');
  const { stdout, stderr } = await standin(['policy', 'suggest'], { env });
  expect(stderr).toContain('It allows 8 requests');
  writeFileSync(file, stdout);
  expect((await standin(['policy', 'replay', file], { env })).stdout).toContain('would change 0 of 9 requests');
  await standin(['policy', 'apply', file, '--agent', 'bot'], { env });

  const allowed = ['GET /users/3', 'POST /notes', 'GET /p/a%2Fb/x', 'GET /search'];
  expect(await send(bot, api, ...allowed, 'GET /search')).toEqual([200, 200, 200, 200, 429]);
  const denied = ['DELETE /users/1', 'GET /notes', 'GET /other', 'GET /users/0', 'GET /users/9'];
  expect(await send(bot, api, ...denied)).toEqual(denied.map(() => 403));
  expect(await send(bot, local, 'GET /models', 'GET /pull')).toEqual([200, 403]);
  expect([(await mcp('initialize')).status, (await mcp('tools/call')).status]).toEqual([200, 200]);
});

test('a summary of paths stays small, is made of valid patterns, and covers every path that it was given', async () => {
  const segment = fc.oneof(
    fc.constantFrom('a', 'v1', '42', '', '.', '..', '*', '****abcd', 'a%2Fb', '%2e%2e', 'a;b', 'a\\b'),
    fc.stringMatching(/^[a-c]{1,3}$/),
  );
  const path = fc.array(segment, { minLength: 1, maxLength: 5 }).map((parts) => `/${parts.join('/')}`);
  await fc.assert(
    fc.property(fc.array(path.filter(readingsOf), { maxLength: 80, size: 'max' }), (paths) => {
      const summary = new PathSummary();
      for (const sent of paths) summary.add(sent, { methods: ['GET'], paths: readingsOf(sent) });
      const patterns = [...summary.patterns.keys()].map((pattern) => new PathPattern(pathSchema.parse(pattern)));
      expect(patterns.length).toBeLessThanOrEqual(32);
      expect(paths.filter((sent) => !patterns.some((pattern) => pattern.covers(readingsOf(sent))))).toEqual([]);
    }),
    { seed: 9, numRuns: 100 },
  );
});

test('records are read a page at a time, each once, and not beyond the present', async () => {
  const since = Date.now() - 1200;
  const base = { kind: 'request', agent: 'bot', host: 'a.test', port: 443, method: 'GET', path: '/' };
  const recordAt = (ms) => ({ ...base, id: formatId(ms * 1000), time: new Date(ms).toISOString() });
  const endless = {
    list: async ({ after, limit }) =>
      Array.from({ length: limit }, (_, n) => recordAt(Math.floor(after / 1000) + 1 + n)),
  };
  const times = [];
  const { until, complete } = await visitRecorded(endless, { since }, ({ record }) => times.push(record.time));
  expect([complete, times.at(-1), times.length]).toEqual([true, until, Date.parse(until) - since + 1]);
});
