import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterEach, expect, test, vi } from 'vitest';
import { createAuthority, createIssuer } from '../../src/tls/certificates.ts';
import { caWarning } from '../../src/tls/expiry.ts';
import { LeafCache } from '../../src/tls/leaf-cache.ts';
import { certificatesIn, trustBundle } from '../../src/tls/roots.ts';
import { tempFolder } from '../support/fixtures.ts';

const DAY = 86_400_000;
const authority = await createAuthority();
const issue = await createIssuer(authority);
const atOnce = (work) => work();

afterEach(() => void vi.useRealTimers());

test.each(['api.acme.test', `${'a'.repeat(63)}.${'b'.repeat(63)}.test`, '192.0.2.1', '2001:db8::1'])(
  'the leaf for %s names it, is backdated and is signed by the CA',
  async (host) => {
    const leaf = new X509Certificate((await issue(host)).certificate);
    const ca = new X509Certificate(authority.certificate);
    expect(host.endsWith('.test') ? leaf.checkHost(host, { subject: 'never' }) : leaf.checkIP(host)).toBe(host);
    expect([leaf.checkIssued(ca), leaf.verify(ca.publicKey), leaf.ca, ca.ca]).toEqual([true, true, false, true]);
    expect(Date.parse(leaf.validFrom)).toBeLessThan(Date.now() - DAY);
  },
);

test('the cache keeps only the most recently used leaves', async () => {
  const cache = new LeafCache(issue, 2);
  await cache.mint('a.test', atOnce);
  await cache.mint('b.test', atOnce);
  cache.get('a.test');
  await cache.mint('c.test', atOnce);
  expect(['a.test', 'b.test', 'c.test'].filter((host) => cache.get(host))).toEqual(['a.test', 'c.test']);
});

test('a cached leaf is given up before it expires, or when the clock goes back', async () => {
  const cache = new LeafCache(issue, 2);
  const { validFrom, validTo } = new X509Certificate((await issue('a.test')).certificate);
  await cache.mint('a.test', atOnce);
  for (const time of [Date.parse(validFrom) - 1000, Date.parse(validTo) - DAY]) {
    vi.setSystemTime(time);
    expect(cache.get('a.test')).toBeUndefined();
  }
  const renewed = cache.mint('a.test', atOnce);
  expect(cache.get('a.test')).toBe(renewed);
  expect(new Date(new X509Certificate((await issue('a.test')).certificate).validTo) > new Date(validTo)).toBe(true);
});

test('a failure to mint is not cached', async () => {
  const cache = new LeafCache(issue, 2);
  await expect(cache.mint('a.test', () => Promise.reject(new Error('busy')))).rejects.toThrow('busy');
  expect(cache.get('a.test')).toBeUndefined();
});

test("the CA's expiry is announced months ahead", () => {
  expect(caWarning(authority.certificate)).toBeUndefined();
  vi.setSystemTime(Date.parse(new X509Certificate(authority.certificate).validTo) - 90 * DAY);
  expect(caWarning(authority.certificate)).toMatch(/valid only until/);
});

test("the bundle holds the CA, the public roots and the operator's roots once each, and never a key", async () => {
  const own = await createAuthority();
  const file = join(tempFolder(), 'own.pem');
  writeFileSync(file, (own.key.reveal() + own.certificate + authority.certificate).replaceAll('\n', '\r\n'));
  const bundle = trustBundle(authority.certificate, { NODE_EXTRA_CA_CERTS: file, SSL_CERT_FILE: tempFolder() });
  const held = certificatesIn(bundle);
  expect(held).toEqual(
    expect.arrayContaining([authority.certificate, own.certificate, ...certificatesIn(rootCertificates[0])]),
  );
  expect(new Set(held).size).toBe(held.length);
  expect(bundle).not.toContain('PRIVATE KEY');
});
