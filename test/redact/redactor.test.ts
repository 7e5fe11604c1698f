import { format, inspect } from 'node:util';
import { expect, test } from 'vitest';
import { TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { newKey } from '../support/fixtures.ts';

function knowing(...values) {
  const redactor = new Redactor(TOKEN_PATTERNS);
  for (const value of values) redactor.learn(new Plaintext(value), 'acme');
  return redactor;
}

const body = (length) => `${'Q'.repeat(length - 4)}WXYZ`;
const MIB = 1024 * 1024;

test.each([
  ['fifteen-letters', '****'],
  ['sixteen--letters', '****ters'],
  ['ends-in-json-syntax"}\\x', '*******x'],
  ['pässwörd-with-accents', '****ents'],
])('the known value %s is masked as %s', (value, mask) => {
  expect(knowing(value).mask(`é ${value}, again ${value}`)).toBe(`é ${mask}, again ${mask}`);
});

test.each([
  ['sk-', 40],
  ['sk-ant-api03-', 90],
  ['sk_live_', 24],
  ['ghp_', 36],
  ['github_pat_', 82],
  ['glpat-', 20],
  ['xoxb-1', 40],
  ['xapp-1-', 40],
  ['AKIA', 16],
  ['AIza', 35],
  ['npm_', 36],
  ['hf_', 34],
  ['1234567:A', 34],
  [`eyJ${body(12)}.${body(12)}.`, 20],
])('a token that starts with %s is masked by its shape', (prefix, length) => {
  expect(knowing().mask(`found ${prefix}${body(length)} here`)).toBe('found ****WXYZ here');
});

test.each([
  'Authorization: Bearer %s',
  '{"authorization":"Basic %s"}',
  '{\\"x-api-key\\": \\"%s\\"}',
  'https://me:%s@example.com/',
  '/v1?page=2&access_token=%s&x=1',
])('an unknown credential in %j is masked by its place', (template) => {
  expect(knowing().mask(format(template, body(24)))).toBe(format(template, '****WXYZ'));
});

test("Standin's own tokens and private keys are masked by their shape", () => {
  const block = (edge) => `-----${edge} EC PRIVATE KEY-----`;
  const text = `standin_agent_${'ab'.repeat(24)} ${block('BEGIN')}\n${body(64)}\n${block('END')} end`;
  expect(knowing().mask(text)).toBe('****abab ****---- end');
});

test.each([
  'Authorization: Bearer placeholder',
  'x-api-key: sk-ant-api03-placeholder-anthropic',
  'a risk-assessment-for-the-quarter',
  'commit 3f786850e387550fdab836ed7e6dc881de23001b',
  'https://example.com:8443/a?page=12345678',
])('%j is left alone', (text) => {
  expect(knowing().mask(text)).toBe(text);
});

test('a short value shows none of its characters, even inside something shaped like a token', () => {
  expect(knowing('shortWXYZ').mask(`sk-${body(20)}shortWXYZ`)).toBe('****');
});

test('masked JSON is still JSON', () => {
  const value = 'quote"and\\slash-in-it';
  expect(JSON.parse(knowing(value).stringify({ list: [`<${value}>`, 1] }))).toEqual({ list: ['<****n-it>', 1] });
});

test.each([
  ['sk-', 'a', 8 * MIB],
  ['?key=', 'a', 8 * MIB],
  ['', '-eyJ', MIB],
  ['', '://a:', MIB],
  ['', '-----BEGIN ', MIB],
])('%j and a long run of %j is masked without failing or hanging', (start, unit, size) => {
  expect(knowing().mask(`${start}${unit.repeat(size / unit.length)} end`)).toMatch(/ end$/);
});

test('a stream is passed on in whole lines', () => {
  const key = newKey();
  const text = `one ${key}\ntwo ${key.slice(0, 9)}`;
  expect(knowing(key).maskPart(text, false)).toEqual({ masked: `one ****${key.slice(-4)}\n`, consumed: 49 });
});

test('an overlong line is passed on in parts, and no credential is lost at the cut', () => {
  const redactor = knowing();
  const header = `Authorization: Basic ${body(24)} `;
  for (let shift = 0; shift < header.length; shift += 9) {
    const text = `${' '.repeat(MIB)}${header.repeat(1000)}${' '.repeat(shift)}`;
    const { masked, consumed } = redactor.maskPart(text, false);
    expect(consumed).toBeGreaterThan(0);
    expect((masked + redactor.maskPart(text.slice(consumed), true).masked).includes('Q')).toBe(false);
  }
});

test('a Plaintext prints and serialises only as its mask', () => {
  const key = newKey();
  const value = new Plaintext(key);
  const shown = [
    `${value}`,
    JSON.stringify({ value }),
    format('%s %o %j', value, value, value),
    inspect(new Error('failed', { cause: value })),
    inspect(value, { customInspect: false, showHidden: true }),
    inspect(structuredClone(value)),
  ];
  for (const text of shown) {
    expect(text).toContain(`****${key.slice(-4)}`);
    expect(text).not.toContain(key.slice(0, -4));
  }
});

const SHAPED = `ghp_${'a'.repeat(36)}`;

test.each([
  ['/repos/a/b?page=2', '/repos/a/b?page=2'],
  [`/check/${SHAPED}/now`, '/check/****aaaa/now'],
  ['/callback?code=4/0Abcdefgh&next=/a', '/callback?code=****&next=/a'],
  ['/fetch/https://me:password1@acme.test/a', '/fetch/https://me:****@acme.test/a'],
  ['/a/apikey:12345678/../../admin', '/<a>/<apikey:****>/<..>/<..>/<admin>'],
  ['/a/apikey:/..%2F..%252fadmin', '/<a>/<apikey:>/<..>%2F<..>%252f<admin>'],
  ['/a&token=?force=true&code=12345678', '/<a&token=>?force=true&code=****'],
  [`/x_${'b'.repeat(8)}/admin`, '/<x_bbbbbbbb>/<admin>'],
  ['https://api-key:8443/admin', 'https://api-key:8443/<admin>'],
  // The last four characters of one mask must not become the start of a shape.
  [`/AKIA${'A'.repeat(15)}X_abcdefgh/admin`, '/<****AAAX_abcdefgh>/<admin>'],
])('the URL %s keeps all of its segments, also when it is masked again', (url, shown) => {
  const redactor = new Redactor(['[xX]_[a-z/]{12,64}']);
  expect(redactor.maskUrl(url)).toBe(shown);
  expect(redactor.mask(shown)).toBe(shown);
});

test('a vaulted value with slashes is masked whole in a URL', () => {
  const redactor = new Redactor();
  redactor.learn(new Plaintext('one/two/three'), 'acme');
  expect(redactor.maskUrl('/a/one/two/three/b')).toBe('/a/****/b');
});
