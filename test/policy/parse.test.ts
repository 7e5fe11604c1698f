import { expect, test } from 'vitest';
import { parsePolicy } from '../../src/policy/parse.ts';

const withRule = (rule) => `name: p\nrules:\n  - { host: ok.test, action: allow }\n  - ${rule}\n`;

test('a file of 100,000 keys is read in one pass, and a repeated one is found', () => {
  const keys = Array.from({ length: 100_000 }, (_, n) => `k${n}: 1\n`).join('');
  expect(() => parsePolicy(`${keys}k0: 2`, 'file')).toThrow('file:100001: Map keys must be unique');
});

test('a policy is stored in one spelling, and denies by default', () => {
  expect(parsePolicy(withRule('{ host: API.Acme.com., methods: [get], action: Deny }'), 'p.yaml')).toEqual({
    name: 'p',
    default: 'deny',
    rules: [
      { host: 'ok.test', action: 'allow' },
      { host: 'api.acme.com', methods: ['GET'], action: 'deny' },
    ],
  });
});

test.each([
  [withRule('{ host: a.test, method: [GET], action: deny }'), /4: .*"method"/],
  [withRule('{ host: a.test, methods: [DELTE], action: deny }'), /4: .*"DELTE" is not an HTTP method/],
  [withRule('{ host: a.test, methods: [], action: deny }'), /4: .*methods/],
  [withRule('{ host: a.test, action: block }'), /4: .*action.*"allow"/],
  [withRule('{ host: a.test }'), /4: .*action/],
  [withRule('{ host: "https://a.test", action: deny }'), /4: .*no scheme or path/],
  [withRule('{ host: a.test, path: admin, action: deny }'), /4: .*starts with \//],
  [withRule('{ host: a.test, path: /a/%2e%2e/*, action: allow }'), /4: .*dot segments/],
  [withRule('{ host: "*", action: allow, private: true }'), /4: .*host by host/],
  [withRule('{ host: *.a.test, action: deny }'), /4: put \*\.a\.test in quotes/],
  [withRule('{ host: *, action: deny }'), /4: put \* in quotes/],
  ['name: p\ndefault: deny\ndefault: allow\n', /3: .*unique/],
  ['name: p\nrules:\n\t- host: a.test\n', /3: .*[Tt]ab/],
  ['name: p\n---\nname: q\n', /2: a file holds one policy/],
  ['default: deny\n', /1: name/],
  ['', /1: policy/],
])('the fault in %j is named with its file and line', (source, cause) => {
  expect(() => parsePolicy(source, 'p.yaml')).toThrow(new RegExp(`^p\\.yaml:${cause.source}`));
});

test('lines may end in CR, and a pasted no-break space is named', () => {
  expect(parsePolicy('name: a\rdefault: allow\r', 'p.yaml').default).toBe('allow');
  expect(() => parsePolicy('name: a\ndefault:\u00a0allow\nrules: []', 'p.yaml')).toThrow(/p.yaml:2: .*no-break space/);
});
