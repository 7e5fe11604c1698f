import { once } from 'node:events';
import { expect, test } from 'vitest';
import { OverrideFinder } from '../../src/policy/form-override.ts';
import { checkRequest, parseTarget } from '../../src/proxy/read-call.ts';
import { post } from '../support/agent.ts';
import { applyPolicy, scene } from '../support/scene.ts';

const FORM = 'application/x-www-form-urlencoded';
const JSON_TYPE = 'application/json';
const PARTS = 'multipart/form-data; boundary=b';
const part = (name, value = 'DELETE') => `--b\r\nContent-Disposition: form-data; ${name}\r\n\r\n${value}\r\n--b--\r\n`;

test.each([
  [FORM, '_method=delete', true],
  [FORM, 'a=1&%5F%6dethod=delete', true],
  [FORM, `a=1&${'+'.repeat(100)}.method=delete`, true],
  [undefined, '[_method]=delete', true],
  ['multipart/form-data', '_method=delete', true],
  [PARTS, part('name="_method"'), true],
  [PARTS, part(`${' '.repeat(100)}NAME=\\_method`), true],
  [JSON_TYPE, '{"a":1,"_method":"DELETE"}', true],
  [JSON_TYPE, `{"\\u005F\\u006d\\u0065\\u0074\\u0068\\u006f\\u0064"${' \n'.repeat(100)}:"DELETE"}`, true],
  ['application/vnd.api+json', '{"_method":"DELETE"}', true],
  [`${FORM}; a=/json`, '{"_method":"DELETE"}', true],
  [JSON_TYPE, '{"payment_method":"card","fields":["_method"],"_ method":1,"text":"a&_method=put"}', false],
  [JSON_TYPE, JSON.stringify({ text: '{"_method":"DELETE"}' }), false],
  [FORM, 'payment_method=card&text=use+_method%3Ddelete', false],
  [PARTS, part('name="payment_method"', '<input name="_method"> &_method=x'), false],
])('in %s, %j names a method: %s, wherever it is cut', (type, body, expected) => {
  for (let cut = 0; cut < body.length; cut++) {
    const finder = new OverrideFinder(type);
    expect([body.slice(0, cut), body.slice(cut)].some((chunk) => finder.finds(chunk))).toBe(expected);
  }
});

test.each([
  [[{ methods: ['DELETE'], action: 'deny' }]],
  [[{ methods: ['POST'], action: 'allow' }, { action: 'deny' }]],
])('under %j a form streams at any size, but cannot change its method', async (rules) => {
  const { api, bot, admin } = await scene(undefined, { server: { limits: { bufferedBodyBytes: 1000 } } });
  const form = (body) => post(body, { 'Content-Type': FORM, 'Content-Length': body.length });
  expect((await bot.request(api.url, form('_method=put'))).status).toBe(200);
  await applyPolicy(
    admin,
    rules.map((rule) => ({ ...rule, host: api.host })),
  );
  const long = `a=${'x'.repeat(500_000)}`;
  expect((await bot.request(api.url, form(long))).status).toBe(200);
  expect((await bot.request(api.url, form('_method=delete'))).refusal).toBe('blocked_by_policy');
  const asked = { method: 'POST', url: api.url, body: '_method=delete' };
  expect((await admin('policy.explain', asked)).outcome).toBe('deny');

  const upload = (await bot.tunnel(api.host)).start('/', { method: 'POST' });
  upload.write(`${long}&_met`);
  await expect.poll(() => api.requests.length).toBe(3);
  const [response] = await once(upload.end('hod=delete'), 'response');
  expect(response.statusCode).toBe(403);
  expect(api.requests.map(({ body }) => body)).toEqual(['_method=put', long, undefined]);
});

test('JSON cannot change its method where a rule depends on that, and is not looked at elsewhere', async () => {
  const { api, bot, admin } = await scene();
  await applyPolicy(admin, [{ host: api.host, path: '/users/*', methods: ['DELETE'], action: 'deny' }]);
  const [override, plain] = ['{"_method":"DELETE"}', '{"payment_method":"card"}'];
  expect((await bot.request(`${api.url}/users/1`, post(override))).refusal).toBe('blocked_by_policy');
  expect((await bot.request(`${api.url}/users/1`, post(plain))).status).toBe(200);
  expect((await bot.request(`${api.url}/notes`, post(override))).status).toBe(200);
  expect(api.requests.flatMap(({ body }) => body ?? [])).toEqual([plain, override]);
});

test.each(['_method=delete', 'a=1&%5Fmethod=DELETE', '.method=delete'])('a POST to ?%s may be a DELETE', (query) => {
  const tunnel = { endpoint: { host: 'a.test', port: 443 }, secure: true, nameAgrees: true };
  const call = { tunnel, version: '1.1', method: 'POST', target: `/?${query}` };
  expect(checkRequest(call, parseTarget(call), ['Host', 'a.test']).methods).toEqual(['POST', 'DELETE']);
});
