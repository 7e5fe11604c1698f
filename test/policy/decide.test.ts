import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILTIN_POLICIES } from '../../src/policy/builtin.ts';
import { decide } from '../../src/policy/decide.ts';
import { PathPattern } from '../../src/policy/path-pattern.ts';
import { readingsOf } from '../../src/policy/path-readings.ts';
import { RuleBook } from '../../src/policy/rule-book.ts';

function allows({ rules = [], ...policy }, line, port = 443) {
  const [method, path] = line.split(' ');
  const book = RuleBook.of({ name: 'test', rules: rules.map((rule) => ({ host: 'acme.test', ...rule })) });
  const paths = readingsOf(path);
  const narrowed = { connected: false, default: 'deny', ...policy, ...book.at({ host: 'acme.test', port }), port };
  return paths !== undefined && decide(narrowed, { methods: [method], paths }).allowed;
}

const allowing = (path) => ({ rules: [{ path, action: 'allow' }] });
const denying = (path) => ({ default: 'allow', rules: [{ path, action: 'deny' }] });

test.each([
  ['/v1/models', '/v1/models', true],
  ['/v1/models', '/v1/models/x', false],
  ['/v1/models', '/v1/Models', false],
  ['/v1/models', '/v1/%6dodels', true],
  ['/v1/*', '/v1/a/b', true],
  ['/v1/*', '/v10', false],
  ['/repos/*/*/pulls/*/merge', '/repos/a/b/pulls/1/merge', true],
  ['/repos/*/*/pulls/*/merge', '/repos/a/b/c/pulls/1/merge', false],
  ['/**/keys', '/a/b/keys', true],
  ['/files/*.txt', '/files/a.txt', true],
  ['/files/*.txt', '/files/a/b.txt', false],
  ['/café/*', '/caf%C3%A9/menu', true],
  ['/*', '/@scope%2fname', true],
  ['/projects/a%2Fb/*', '/projects/a%2fb/issues', true],
  ['/public/*', '/public/../admin', false],
  ['/public/*', '/public/%2e%2e/admin', false],
  ['/public/*', '/public/..%2fadmin', false],
  ['/public/*', '/public/%252e%252e/admin', false],
  ['/public/*', '/public/..;/admin', false],
  ['/public/*', '/public/..\\admin', false],
])('allowing %s, %s is allowed: %s', (pattern, path, expected) => {
  expect(allows(allowing(pattern), `GET ${path}`)).toBe(expected);
});

test.each([
  '/admin/users/',
  '/ADMIN/users',
  '//admin//users',
  '/./admin/users',
  '/x/../admin/users',
  '/x/%2E%2e/admin/users',
  '/%61dmin/users',
  '/%2561dmin/users',
  '/admin%2fusers',
  '/admin\\users',
  '/admin;v=1/users',
  '/admin/users%00.png',
  '/admin/users#x',
])('a deny of /admin/users holds for %s', (path) => {
  expect(allows(denying('/admin/users'), `GET ${path}`)).toBe(false);
});

test('no respelling of a path escapes a deny, or gets into an allow', async () => {
  const separators = ['/', '//', '/./', '/public/../', '/public/%2e%2E/', '/%2e/', '%2f', '/public/..%2f', '\\'];
  const separator = fc.constantFrom(...separators);
  const spelled = (word) =>
    fc
      .tuple(...[...word].map((letter) => fc.constantFrom(letter, `%${letter.charCodeAt(0).toString(16)}`)))
      .map((letters) => letters.join(''));
  const start = separator.filter((text) => text.startsWith('/'));
  await fc.assert(
    fc.property(fc.tuple(start, spelled('admin'), separator, spelled('users')), (parts) => {
      const line = `GET ${parts.join('')}`;
      expect(allows(denying('/admin/users'), line)).toBe(false);
      expect(allows(allowing('/public/*'), line)).toBe(false);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test('a pattern of many stars is not slowed by a hostile path', () => {
  expect(allows(allowing('/**/a*a*a*a*b/**/c'), `GET ${`/${'a'.repeat(200)}`.repeat(200)}`)).toBe(false);
});

test('the first matching rule wins, then a connected host, then the default', () => {
  const rules = [
    { path: '/tmp/*', action: 'allow' },
    { methods: ['DELETE'], action: 'deny' },
  ];
  expect(allows({ rules }, 'DELETE /tmp/a')).toBe(true);
  expect(allows({ rules, connected: true }, 'DELETE /a')).toBe(false);
  expect(allows({ rules, connected: true }, 'GET /a')).toBe(true);
  expect(allows({ rules }, 'GET /a')).toBe(false);
});

test('without a port, a deny covers every port and an allow only the usual ones', () => {
  expect(allows(denying(undefined), 'GET /', 8443)).toBe(false);
  expect([80, 443, 22].map((port) => allows(allowing(undefined), 'GET /', port))).toEqual([true, true, false]);
});

test.each([
  ['connected-only', []],
  ['read-only-web', ['GET', 'HEAD']],
  ['open', ['GET', 'HEAD', 'POST']],
])('on a host that is not connected, %s allows %j', (name, methods) => {
  expect(['GET', 'HEAD', 'POST'].filter((method) => allows(BUILTIN_POLICIES.get(name), `${method} /`))).toEqual(
    methods,
  );
});

test.each([
  ['/v1/*', '/v1/files/*', true],
  ['/v1/*', '/v1/**/x', true],
  ['/v1/*/x', '/v1/a*/x', true],
  ['/v1/*/x', '/v1/**/x', false],
  ['/v1/a', '/v1/a*', false],
  ['/v1/*/*', '/v1/*', false],
  ['/v1/*/x/*', '/v1/a%3F/x/*', false],
])('%s contains %s: %s', (outer, inner, expected) => {
  expect(new PathPattern(outer).contains(new PathPattern(inner))).toBe(expected);
});
