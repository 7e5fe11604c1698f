import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide } from '../../src/policy/decide.ts';
import { readingsOf } from '../../src/policy/path-readings.ts';
import { RuleBook } from '../../src/policy/rule-book.ts';

const HERE = { host: 'acme.test', port: 443 };
const bookOf = (paths) =>
  RuleBook.of({ name: 'test', rules: paths.map((path) => ({ host: HERE.host, path, action: 'allow' })) });
const pathOf = (...segments) =>
  fc.array(fc.constantFrom(...segments), { minLength: 1, maxLength: 4 }).map((parts) => `/${parts.join('/')}`);

test('the index gives every rule that a scan would, in order', async () => {
  const pattern = pathOf('a', 'B', 'ab', '*', '**', 'a*', '*b', 'a*b', '*a*', 'a%2Fb', 'é', 'a;b', '%61');
  const path = pathOf('a', 'A', 'b', 'B', 'ab', 'aXb', '', '.', '..', '%61', 'a%2fb', '%C3%A9', 'a;b', 'a\\b', '*');
  await fc.assert(
    fc.property(fc.array(pattern, { minLength: 3, maxLength: 20 }), path, (patterns, sent) => {
      const book = bookOf(patterns);
      const action = { methods: ['GET'], paths: readingsOf(sent) ?? [] };
      fc.pre(action.paths.length > 0);
      const meets = (rule) => rule.touches(action) || rule.covers(action, 443);
      const names = (rules) => rules.filter(meets).map(({ name }) => name);
      expect(names(book.at(HERE).index.near(action))).toEqual(names(book.rules));
    }),
    { seed: 5, numRuns: 1500 },
  );
});

test.each(['/v1/N/*', '/v1/*/N', '/**/N', '/v1/N-*', '/files/*.N', '/projects/group%2FN/*'])(
  'of 1,000 rules like %s, a request meets only its own',
  (shape) => {
    const patterns = Array.from({ length: 1000 }, (_, index) => shape.replace('N', `n${index}`));
    const { index } = bookOf(patterns).at(HERE);
    const near = (path) => index.near({ paths: readingsOf(path) }).map(({ rule }) => rule.path);
    expect(near('/v1/files/projects')).toEqual([]);
    expect(near(patterns[777].replace(/\*+/g, 'x'))).toEqual([patterns[777]]);
  },
);

test('with tools too, the verdict is the one that a scan of all rules gives', async () => {
  const rule = fc.record({
    host: fc.constantFrom(HERE.host, '*'),
    path: fc.constantFrom(undefined, '/mcp', '/MCP', '/other', '/*'),
    methods: fc.constantFrom(undefined, ['POST'], ['GET']),
    tools: fc.constantFrom(undefined, ['*'], ['a'], ['a*', 'b'], ['*_b'], ['*-*'], ['A']),
    action: fc.constantFrom('allow', 'deny', 'approve'),
  });
  const message = fc.oneof(
    fc.constantFrom('a', 'A', 'b', 'a_b', 'c-b', 'c').map((tool) => ({ kind: 'call', tool })),
    fc.constantFrom('list', 'none', 'other').map((kind) => ({ kind })),
  );
  const messages = fc.option(fc.array(message, { minLength: 1, maxLength: 3 }), { nil: undefined });
  await fc.assert(
    fc.property(fc.array(rule, { maxLength: 12 }), messages, (rules, messages) => {
      const book = RuleBook.of({ name: 'test', rules });
      const policy = { ...book.at(HERE), port: 443, connected: false, default: 'deny' };
      const action = { methods: ['POST'], paths: ['/mcp'], messages };
      expect(decide(policy, action)).toEqual(decide({ ...policy, index: { near: () => book.rules } }, action));
    }),
    { seed: 6, numRuns: 1500 },
  );
});

test('of 1,000 rules for tools, a call meets its own and the first', () => {
  const rules = Array.from({ length: 1000 }, (_, n) => ({ ...HERE, path: '/mcp', tools: [`t${n}_*`], action: 'deny' }));
  const action = { paths: ['/mcp'], messages: [{ kind: 'call', tool: 'T777-x' }] };
  const near = RuleBook.of({ name: 'test', rules }).at(HERE).index.near(action);
  expect(near.map(({ rule }) => rule.tools[0])).toEqual(['t0_*', 't777_*']);
});

test('hosts and ports that meet the same rules share one index', () => {
  const book = RuleBook.of({ name: 'test', rules: [{ host: '*', path: '/a', action: 'deny' }] });
  expect(book.at({ host: 'a.test', port: 1 })).toBe(book.at({ host: 'b.test', port: 2 }));
});
