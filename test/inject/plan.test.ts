// biome-ignore-all lint/suspicious/noTemplateCurlyInString: an unexpanded variable is a placeholder
import { describe, expect, test } from 'vitest';
import { applyEdits } from '../../src/inject/apply.ts';
import { Watchlist } from '../../src/inject/offers.ts';
import { planInjection } from '../../src/inject/plan.ts';
import { DEFAULT_SLOTS } from '../../src/inject/slots.ts';
import { PathPattern } from '../../src/policy/path-pattern.ts';
import { readingsOf } from '../../src/policy/path-readings.ts';
import { Plaintext, toText } from '../../src/redact/plaintext.ts';
import { basic } from '../support/fixtures.ts';

/** Its value is its name in capitals. */
const secret = (name, { paths = [], value = name.toUpperCase(), ...more } = {}) => ({
  name,
  value: new Plaintext(value),
  env: [`${name.toUpperCase()}_KEY`],
  paths: paths.map((path) => new PathPattern(path)),
  slots: DEFAULT_SLOTS,
  byPath: [],
  foreign: 'refuse',
  placeholderOnly: false,
  ...more,
});
const header = (name, format = '{value}') => ({ type: 'header', name, format });
const QUERY = { type: 'query', key: 'key' };
const PATH = { type: 'path', template: '/bot{value}/' };
const BODY = { type: 'body', field: 'token' };

/** A request is written as its target, headers and body, parted by ` | `. Gives what leaves, or why nothing does. */
function send(credentials, written, method = 'GET') {
  const [target, ...rest] = written.split(' | ');
  const [path, query] = target.split('?');
  const text = /^[\w-]+:/.test(rest.at(-1) ?? 'none:') ? undefined : rest.pop();
  const body = text && { format: text.startsWith('{') ? 'json' : 'form', text };
  const headers = rest.flatMap((line) => /^(.*?): ?(.*)$/.exec(line).slice(1));
  const request = { methods: [method], paths: readingsOf(path), path, query, headers, body };
  const plan = planInjection(request, credentials, new Watchlist(credentials));
  if (plan.kind !== 'inject') return plan.refusal?.code ?? plan.kind;
  const sent = applyEdits(request, plan.edits);
  const lines = sent.headers.flatMap((name, index) => (index % 2 ? [] : `${name}: ${sent.headers[index + 1]}`));
  const newTarget = sent.query === undefined ? sent.path : `${sent.path}?${sent.query}`;
  return toText([newTarget, ...lines, ...(sent.body ? [sent.body.text] : [])].join(' | '));
}

const SAME = 'unchanged';
const cases = (credentials, rows) =>
  test.each(rows)('%s becomes %s', (request, expected) => {
    expect(send(credentials, request)).toBe(expected === SAME ? request : expected);
  });
const BEARER = '/ | Authorization: Bearer ONE';

describe('with no slot declared', () => {
  const spellings = [
    'placeholder',
    'onecli-managed',
    'gateway-managed',
    'proxy-managed',
    'placeholder-one',
    'xoxb-placeholder-one',
    '${ONE_KEY}',
  ];
  cases(
    [secret('one')],
    [
      ...spellings.map((word) => [`/ | Authorization: Bearer ${word}`, BEARER]),
      ['/ | Authorization: placeholder', BEARER],
      ['/ | authorization: token placeholder', '/ | authorization: token ONE'],
      [`/ | Authorization: ${basic('x', 'placeholder')}`, `/ | Authorization: ${basic('x', 'ONE')}`],
      ['/ | X-Api-Key: placeholder', '/ | X-Api-Key: ONE'],
      ['/', BEARER],
      ['/ | Authorization: Bearer', BEARER],
      ['/?X-Amz-Signature=abc', SAME],
      ['/?sv=1&sig=abc', SAME],
      ['/ | Authorization: Bearer somebody-elses', 'foreign_credential'],
      ['/ | Authorization: update-token abc', 'foreign_credential'],
      ['/ | Authorization: Bearer placeholder x', 'foreign_credential'],
      [`/ | Authorization: ${basic('placeholder', 'a-real-password')}`, 'foreign_credential'],
      ['/ | Authorization: Bearer placeholder | X-Api-Key: somebody-elses', 'foreign_credential'],
      ['/ | Authorization: Bearer placeholder-two', 'unresolved'],
      ['/ | Authorization: Bearer ${OTHER}', 'unresolved'],
      ['/ | Authorization: Bearer placeholder | authorization: Bearer placeholder', 'duplicate_slot'],
      ['/a/%2e%2e/b', 'ambiguous_path'],
      ['/@scope%2fname', '/@scope%2fname | Authorization: Bearer ONE'],
      [
        '/placeholder?q=placeholder | User-Agent: placeholder | {"token":"placeholder"}',
        '/placeholder?q=placeholder | User-Agent: placeholder | Authorization: Bearer ONE | {"token":"placeholder"}',
      ],
    ],
  );

  test('TRACE never carries a secret', () => {
    expect(send([secret('one')], '/', 'TRACE')).toBe('/');
    expect(send([secret('one')], '/ | Authorization: placeholder', 'TRACE')).toBe('trace_refused');
  });
});

describe('when the service wants its key in another header', () => {
  cases(
    [secret('one', { slots: [header('X-Key', 'k={value};')] })],
    [
      ['/ | Authorization: Bearer placeholder | A: b', '/ | A: b | X-Key: k=ONE;'],
      ['/ | x-key: k=placeholder;', '/ | x-key: k=ONE;'],
      ['/ | Authorization: Bearer placeholder | X-Key: placeholder', '/ | X-Key: k=ONE;'],
      ['/ | Authorization: Bearer somebody-elses', 'foreign_credential'],
    ],
  );
});

describe('with query, path and body slots', () => {
  cases(
    [secret('one', { slots: [QUERY, PATH, BODY] })],
    [
      ['/?a=%7e+&key=placeholder&b', '/?a=%7e+&key=ONE&b'],
      ['/?k%65y=%24%7BONE_KEY%7D', '/?k%65y=ONE'],
      ['/?a=1', '/?a=1&key=ONE'],
      ['/?key=', '/?key=ONE'],
      ['/?KEY=', '/?KEY=&key=ONE'],
      ['/?KEY=placeholder', 'slot_not_declared'],
      ['/?KEY=somebody-elses', 'foreign_credential'],
      ['/?key=placeholder&key=placeholder', 'duplicate_slot'],
      ['/botplaceholder/getMe', '/botONE/getMe'],
      ['/bot123456%3Aplaceholder-one/getMe', '/botONE/getMe'],
      ['/x/botplaceholder/', '/x/botplaceholder/?key=ONE'],
      ['/bot999:theirs/getMe', 'foreign_credential'],
      ['//bot999:theirs/getMe', 'ambiguous_path'],
      ['/ | text=placeholder&token=placeholder', '/ | text=placeholder&token=ONE'],
      [
        '/ | { "a":{"token":"placeholder"}, "token" : "placeholder" }',
        '/ | { "a":{"token":"placeholder"}, "token" : "ONE" }',
      ],
      ['/ | {"Token":"placeholder"}', 'slot_not_declared'],
      ['/ | {"token":["theirs"]}', 'foreign_credential'],
      ['/ | {"token":"theirs","tok\\u0065n":"placeholder"}', 'duplicate_slot'],
      ["/ | {token:'theirs'}", 'malformed_body'],
    ],
  );
});

describe('a value is escaped as its position needs', () => {
  const value = 'a/b c&"\\$&:é';
  cases(
    [secret('one', { value, slots: [header('X-Key'), { type: 'basic', half: 'password' }, QUERY, PATH, BODY] })],
    [
      ['/', `/ | X-Key: ${value}`],
      [`/ | Authorization: ${basic('me', 'placeholder')}`, `/ | Authorization: ${basic('me', value)}`],
      ['/?key=placeholder', `/?key=${encodeURIComponent(value)}`],
      ['/botplaceholder/x', `/bot${encodeURIComponent(value).replace('%3A', ':')}/x`],
      ['/ | token=placeholder', `/ | token=${encodeURIComponent(value)}`],
      ['/ | {"token":"placeholder"}', `/ | ${JSON.stringify({ token: value })}`],
    ],
  );
});

test.each([
  [{ placeholderOnly: true }, '/', '/'],
  [{ placeholderOnly: true }, '/ | Authorization: placeholder', BEARER],
  [{ foreign: 'replace' }, '/ | Authorization: Bearer theirs', BEARER],
  [{ foreign: 'pass' }, '/ | Authorization: Bearer theirs', '/ | Authorization: Bearer theirs'],
  [{ foreign: 'replace', slots: [QUERY] }, '/?KEY=theirs', '/?KEY=&key=ONE'],
  [{ paths: ['/v1/*'] }, '/v2', '/v2'],
  [{ paths: ['/v1/*'] }, '/v2 | Authorization: placeholder', 'unresolved'],
  [{ paths: ['/v1/*'] }, '/v1%2fx | Authorization: placeholder', 'ambiguous_path'],
  [
    { slots: [{ type: 'basic', half: 'user' }] },
    `/ | Authorization: ${basic('placeholder', '')}`,
    `/ | Authorization: ${basic('ONE', '')}`,
  ],
])('with %j, %s becomes %s', (settings, request, expected) => {
  expect(send([secret('one', settings)], request)).toBe(expected);
});

test('another credential passes only on the path that allows it', () => {
  const credentials = [secret('one', { byPath: [{ path: new PathPattern('/lfs/*'), foreign: 'pass' }] })];
  expect(send(credentials, '/lfs/x | Authorization: theirs')).toBe('/lfs/x | Authorization: theirs');
  expect(send(credentials, '/lfs/../x | Authorization: theirs')).toBe('foreign_credential');
});

describe('of several secrets, the name decides, then the narrower path, then the slot, then the first granted', () => {
  cases(
    [
      secret('one'),
      secret('two', { paths: ['/*'] }),
      secret('slot', { slots: [header('X-Key')] }),
      secret('narrow', { paths: ['/admin/*'] }),
    ],
    [
      ['/', BEARER],
      ['/ | Authorization: placeholder', BEARER],
      ['/ | X-Key: placeholder', '/ | X-Key: SLOT'],
      ['/admin/x', '/admin/x | Authorization: Bearer NARROW'],
      ['/admin/x | Authorization: placeholder', '/admin/x | Authorization: Bearer NARROW'],
      ['/admin/x | Authorization: placeholder-two', '/admin/x | Authorization: Bearer TWO'],
      ['/ | Authorization: ${TWO_KEY}', '/ | Authorization: Bearer TWO'],
      ['/ | Authorization: placeholder-two | X-Key: placeholder-slot', '/ | Authorization: Bearer TWO | X-Key: SLOT'],
      ['/ | Authorization: placeholder-slot | X-Api-Key: placeholder-two', '/ | X-Api-Key: TWO | X-Key: SLOT'],
    ],
  );
});

describe('on a host with no granted secret', () => {
  cases(
    [],
    [
      ['/ | Authorization: Bearer placeholder', 'unresolved'],
      ['/?key=placeholder | Authorization: Bearer its-own', SAME],
    ],
  );
});
