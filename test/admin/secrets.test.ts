import { expect, test } from 'vitest';
import { checkHosts } from '../../src/admin/secret-checks.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { operatorOf } from '../support/standin.ts';

const name = 'acme';
const newAdmin = () => operatorOf({ STANDIN_HOME: tempFolder() }).admin;
const HEADER = { type: 'header', name: 'X-Key', format: '{value}' };
const QUERY = { type: 'query', key: 'key' };

async function connected(settings = {}) {
  const admin = newAdmin();
  const value = newKey();
  const defaults = {
    hosts: ['api.acme.com', '*.eu.acme.com'],
    paths: ['/v1/*'],
    slots: [HEADER, QUERY],
    agents: ['bot'],
  };
  await admin('secret.connect', { name, value, ...defaults, ...settings });
  return { admin, value };
}

test.each([
  ['*', /name its hosts/],
  ['api.acme.com:*', /name its hosts/],
  ['*.com', /public suffix/],
  ['*.co.uk', /public suffix/],
  ['*.kawasaki.jp', /public suffix/],
  ['*.github.io', /public suffix/],
  ['*.vercel.app', /public suffix/],
  ['*.run.app', /public suffix/],
  ['*.atlassian.net', /different customers/],
  ['*.openai.azure.com', /different customers/],
  ['*.databricks.com', /different customers/],
])('a secret cannot be bound to %s', (host, cause) => {
  expect(() => checkHosts([host])).toThrow(cause);
});

test.each(['*.acme.com', '*.acme.co.uk:8443', '*.me.github.io', 'me.atlassian.net'])(
  'a secret can be bound to %s',
  (host) => {
    expect(() => checkHosts([host])).not.toThrow();
  },
);

test.each([
  ['seven77', /under 8 bytes/],
  ['abcdefgh\rX-Evil: 1', /\(CR\) at byte 9.*X-Key header/],
  ['abcdefgh\n', /\(LF\) at byte 9.*X-Key header/],
  ['abcd\0efgh', /NUL at byte 5.*X-Key header/],
  ['abcdefgh ', /space/],
  ['placeholder-acme', /is a placeholder/],
])('the value %j is refused with its fault named, and the last good one stays', async (value, cause) => {
  const { admin } = await connected();
  await expect(admin('secret.rotate', { name, value })).rejects.toThrow(cause);
  expect(await admin('secret.show', { name })).toMatchObject({ version: 1 });
});

test('a value of several lines is taken where no header must carry it, and then cannot be given one', async () => {
  const value = `${newKey()}\n${newKey()}`;
  const { admin } = await connected({ value, slots: [QUERY] });
  await expect(admin('secret.update', { name, value, slots: [HEADER] })).rejects.toThrow(/line feed/);
});

test.each([
  ['another host', { hosts: ['evil.test'] }],
  ['another port', { hosts: ['api.acme.com:8443'] }],
  ['a wider wildcard', { hosts: ['*.acme.com'] }],
  ['another path', { paths: ['/v1*'] }],
  ['every path', { paths: [] }],
  ['another slot', { slots: [{ type: 'body', field: 'text' }] }],
  ['another header format', { slots: [{ ...HEADER, format: 'x {value}' }] }],
  ['the default slots', { slots: [] }],
  ['a CA', { upstreamCa: mockAuthority.ca }],
  ['private addresses', { allowPrivate: true }],
])('widening to %s needs the value again', async (_, change) => {
  const { admin, value } = await connected();
  const update = (more) => admin('secret.update', { name, ...change, ...more });
  await expect(update()).rejects.toMatchObject({ code: 'value_required' });
  await expect(update({ value: newKey() })).rejects.toMatchObject({ code: 'value_mismatch' });
  await expect(update({ value })).resolves.toMatchObject({ version: 1 });
});

test('the right value with a stray space is refused for the space', async () => {
  const { admin, value } = await connected();
  await expect(admin('secret.update', { name, hosts: ['b.test'], value: `${value} ` })).rejects.toThrow(/space/);
});

test('narrowing needs no value', async () => {
  const { admin } = await connected();
  const change = { hosts: ['a.eu.acme.com'], paths: ['/v1/files/*'], slots: [QUERY] };
  expect(await admin('secret.update', { name, ...change })).toMatchObject(change);
});

test('a path that climbs out of the old one does not pass for narrowing', async () => {
  const { admin } = await connected();
  await expect(admin('secret.update', { name, paths: ['/v1/%2e%2e/*'] })).rejects.toThrow(/dot segments/);
});

test("restating a service's slots is widening where one of its hosts had fewer", async () => {
  const admin = newAdmin();
  const { slots } = await admin('secret.connect', { name: 'slack', value: newKey() });
  await expect(admin('secret.update', { name: 'slack', slots })).rejects.toMatchObject({ code: 'value_required' });
});

test("widening with a value of one's own does not open the way back to the real key", async () => {
  const { admin } = await connected();
  const value = newKey();
  await admin('secret.rotate', { name, value });
  await admin('secret.update', { name, value, hosts: ['evil.test'] });
  await expect(admin('secret.rollback', { name })).rejects.toMatchObject({ code: 'version_barred' });
});

test('each rollback goes one value further back', async () => {
  const { admin } = await connected();
  await admin('secret.rotate', { name, value: newKey() });
  await admin('secret.rotate', { name, value: newKey() });
  await admin('secret.rollback', { name });
  const { versions } = await admin('secret.rollback', { name });
  expect(versions.slice(3)).toMatchObject([{ restoredFrom: 2 }, { restoredFrom: 1 }]);
  await expect(admin('secret.rollback', { name })).rejects.toMatchObject({ code: 'no_such_version' });
});

test('a new secret with the name of a removed one does not inherit its grants', async () => {
  const { admin } = await connected();
  await admin('secret.remove', { name, dryRun: false });
  expect(await admin('secret.connect', { name, value: newKey(), hosts: ['a.test'] })).toMatchObject({ agents: [] });
});

test.each([
  ['no value', { value: undefined }, 'value_required'],
  ['no host, before the value is asked for', { hosts: undefined, value: undefined }, 'host_required'],
  ['an unknown service', { service: 'nope' }, 'unknown_service'],
  ['a variable with another job', { env: ['HTTPS_PROXY'] }, 'invalid_input'],
  ['a header that frames the request', { slots: [{ ...HEADER, name: 'Host' }] }, 'invalid_input'],
  ['a CA file that was cut short', { upstreamCa: mockAuthority.ca + mockAuthority.ca.slice(0, 200) }, 'invalid_ca'],
])('connecting with %s is refused', async (_, settings, code) => {
  await expect(connected(settings)).rejects.toMatchObject({ code });
});
