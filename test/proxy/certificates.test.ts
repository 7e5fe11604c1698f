import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { run, standin } from '../support/cli.ts';
import { tempFile } from '../support/fixtures.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { installed } from '../support/programs.ts';
import { scene } from '../support/scene.ts';

const leafFor = async (bot, host, options) => (await bot.tls(`${host}:443`, options)).getPeerX509Certificate();

const fileWith = (text) => tempFile('certificate.pem', text);

test.skipIf(!installed('openssl'))('the CA and its leaves pass openssl verify -x509_strict', async () => {
  const { bot } = await scene();
  const ca = fileWith(bot.ca);
  const verify = (...args) => run('openssl', ['verify', '-x509_strict', '-CAfile', ca, ...args]);
  expect(await verify('-check_ss_sig', ca)).toMatchObject({ code: 0 });
  for (const host of ['api.invalid', '127.0.0.1', `${'a'.repeat(63)}.${'b'.repeat(63)}.invalid`]) {
    const leaf = fileWith((await leafFor(bot, host)).toString());
    expect(await verify('-purpose', 'sslserver', leaf), host).toMatchObject({ code: 0 });
  }
});

test('a leaf is backdated, reused while it is fresh, and replaced once the clock has passed it', async () => {
  const { bot } = await scene();
  const first = await leafFor(bot, 'api.invalid');
  expect(Date.parse(first.validFrom)).toBeLessThan(Date.now() - 60_000);
  expect((await leafFor(bot, 'api.invalid')).serialNumber).toBe(first.serialNumber);

  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(first.validTo) + 1000 });
  // OpenSSL still reads the real clock.
  const renewed = await leafFor(bot, 'api.invalid', { rejectUnauthorized: false });
  expect(Date.parse(renewed.validTo)).toBeGreaterThan(Date.now());
});

test('leaves share one EC key, and the cache of them is bounded', async () => {
  const { bot } = await scene(undefined, { server: { limits: { cachedCertificates: 2 } } });
  const leaves = [];
  for (const name of ['a', 'b', 'c', 'a']) leaves.push(await leafFor(bot, `${name}.invalid`));
  expect(leaves[0].publicKey.asymmetricKeyType).toBe('ec');
  expect(leaves[0].publicKey.equals(leaves[1].publicKey)).toBe(true);
  expect(leaves[3].serialNumber).not.toBe(leaves[0].serialNumber);
});

test('a client with no token has no certificate minted for it', async () => {
  const { bot } = await scene(undefined, { server: { limits: { cachedCertificates: 1 } } });
  const before = await leafFor(bot, 'api.invalid');
  const socket = await bot.socket();
  socket.write('CONNECT would-evict.invalid:443 HTTP/1.1\r\n\r\n');
  await readUntil(socket, /\r\n\r\n/);
  expect((await leafFor(bot, 'api.invalid')).serialNumber).toBe(before.serialNumber);
});

test("a root that only this machine trusts is trusted upstream, and is in the agent's bundle", async () => {
  const server = { env: { SSL_CERT_FILE: fileWith(mockAuthority.ca) } };
  const { api, bot, env } = await scene(undefined, { secret: { upstreamCa: undefined }, server });
  expect((await bot.request(api.url)).status).toBe(200);

  const { data } = JSON.parse((await standin(['env', '--agent', 'bot', '--json'], { env })).stdout);
  const fingerprint = (pem) => new X509Certificate(pem).fingerprint256;
  const bundle = readFileSync(data.env.SSL_CERT_FILE, 'utf8').match(/-----BEGIN.*?END CERTIFICATE-----/gs);
  expect(bundle.map(fingerprint)).toEqual(
    expect.arrayContaining([bot.ca, mockAuthority.ca, ...rootCertificates].map(fingerprint)),
  );
});
