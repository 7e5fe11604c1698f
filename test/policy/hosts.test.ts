import { expect, test } from 'vitest';
import { hostPattern, matchesEndpoint, parseEndpoint, parseHostPattern } from '../../src/policy/hosts.ts';

test.each([
  ['api.acme.com', 'api.acme.com:443', true],
  ['api.acme.com', 'API.Acme.COM.:443', true],
  ['api.acme.com', 'api.acme.com:8443', false],
  ['api.acme.com:8443', 'api.acme.com:8443', true],
  ['api.acme.com:8443', 'api.acme.com:443', false],
  ['api.acme.com', 'api.acme.com.evil.test:443', false],
  ['api.acme.com', 'x.api.acme.com:443', false],
  ['*.acme.com', 'a.b.acme.com:443', true],
  ['*.acme.com', 'acme.com:443', false],
  ['*.acme.com', 'notacme.com:443', false],
  ['bücher.example', 'xn--bcher-kva.example:443', true],
  ['127.0.0.1', '0x7f.1:443', true],
  ['127.0.0.1', '2130706433:443', true],
  ['[::1]', '[0:0:0:0:0:0:0:1]:443', true],
])('%s against %s: %s', (pattern, target, expected) => {
  expect(matchesEndpoint(hostPattern(pattern), parseEndpoint(target))).toBe(expected);
});

test.each([
  '',
  'https://acme.com',
  'acme.com/v1',
  'me@acme.com',
  'acme.com:0',
  'acme.com:65536',
  'acme..com',
  'a.*.com',
  '*acme.com',
  '*.10.0.0.1',
  'acme%2ecom',
  'acme.com\n',
  '::1',
])('%j is not a host pattern', (text) => {
  expect(parseHostPattern(text)).toBeUndefined();
});

test.each(['*:443', '*.acme.com:443', 'acme.com:*', 'acme.com', 'bücher.example:443'])('%j is not a target', (text) => {
  expect(parseEndpoint(text)).toBeUndefined();
});
