import { expect, test } from 'vitest';
import { printable } from '../../src/cli/output.ts';
import { fixInPage, messageInPage } from '../../src/dashboard/api/page-words.ts';
import { isPunycode, linkedHost, namesake } from '../../src/dashboard/pages/services/connect-link.ts';
import { visible } from '../../src/dashboard/visible.ts';

// The dashboard's pure modules. They are not in test/dashboard, which needs Chromium and which `npm test` leaves out.

test.each([
  ['an escape', '\u001b', '\\u001b'],
  ['a lone carriage return', '\r', '\\u000d'],
  ['a direction override', '\u202e', '\\u202e'],
  ['a tag character', '\u{e0041}', '\\udb40\\udc41'],
  ['variation selectors', '\ufe01\u{e0100}', '\\ufe01\\udb40\\udd00'],
  ['Hangul fillers', '\u3164\u115f', '\\u3164\\u115f'],
  ['a grapheme joiner', '\u034f', '\\u034f'],
  ['ordinary text', 'é 한글 שלום 🙂', 'é 한글 שלום 🙂'],
])('the pages and the CLI show %s alike', (_, text, shown) => {
  expect([visible(`a${text}b`), printable(`a${text}b`)]).toEqual([`a${shown}b`, `a${shown}b`]);
});

test('a page keeps line ends and tabs', () => {
  expect(visible('a\r\n\tb\n')).toBe('a\r\n\tb\n');
});

test.each([
  ['API.Acme.test:443', 'api.acme.test'],
  ['api.acme.test:0443', 'api.acme.test'],
  ['api.acme.test:8443', 'api.acme.test:8443'],
  ['0x7f.1', '127.0.0.1'],
  ['[0:0::1]:8443', '[::1]:8443'],
  ['api.acme.test:99999', undefined],
  ['*.acme.test', undefined],
  ['api.acme.test@evil.test', undefined],
  ['api.acme.test,evil.test', undefined],
  ['g\u0456thub.com', undefined],
  ['', undefined],
])('a connect link to %j leads to %s', (text, host) => {
  expect(linkedHost(text)).toBe(host);
});

test('a host that borrows a name, or is punycode, is noticed', () => {
  const services = [{ id: 'x' }, { id: 'github' }];
  const hosts = ['api.github.com.evil.test', 'api-github.com', 'api.example.test'];
  expect(hosts.map((host) => namesake(services, host)?.id)).toEqual(['github', 'github', undefined]);
  expect(['api.xn--gthub-n2e.test', 'axn--b.test'].map(isPunycode)).toEqual([true, false]);
});

test("an error's advice names the form's fields, and keeps a whole command", () => {
  expect(fixInPage('usage', 'Add --host mcp.acme.test')).toBe('Add mcp.acme.test to the hosts.');
  expect(fixInPage('usage', 'Give --token-url and --authorize-url.')).toBe('Give “Token URL” and “Authorization URL”.');
  const whole = 'Run: standin secret update acme --allow-private';
  expect(fixInPage('private_address', whole)).toBe(whole);
  expect(messageInPage('invalid_input', 'hosts.0: no scheme')).toBe('hosts: no scheme');
});
