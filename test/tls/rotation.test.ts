import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { trustFolder, writeTrustFiles } from '../../src/launch/trust-files.ts';
import { createAuthority } from '../../src/tls/certificates.ts';
import { expiryOf } from '../../src/tls/expiry.ts';
import { certificatesIn, trustBundle } from '../../src/tls/roots.ts';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { tempFile, tempFolder } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';

const really = { dryRun: false };

function setClock(now) {
  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['Date'], now });
}

test('the old CA works through the overlap, and the new bundle throughout, with no restart', async () => {
  const { api, bot: early, agent, admin } = await scene();
  const works = (bot) =>
    bot.request(api.url, withPlaceholder).then(
      ({ status }) => status === 200,
      () => false,
    );
  const tunnel = await early.tunnel(api.host);

  await admin('ca.rotate', really);
  const during = await agent();
  expect(certificatesIn(during.ca)).toEqual([early.ca, expect.any(String)]);
  expect([await works(early), await works(during)]).toEqual([true, true]);
  await early.tls('never-seen.invalid:443');
  expect((await admin('status')).warnings).toEqual([expect.stringContaining('standin ca rotate --finish')]);

  await admin('ca.finish', really);
  const late = await agent();
  expect(late.ca).toBe(certificatesIn(during.ca)[1]);
  expect([await works(early), await works(during), await works(late)]).toEqual([false, true, true]);
  expect((await tunnel.request('/', withPlaceholder)).status).toBe(200);
  expect((await admin('status')).warnings).toEqual([]);
  const { records } = await admin('audit.list', { outcome: 'changed' });
  expect(records.map(({ action }) => action)).toEqual(expect.arrayContaining(['ca.rotate', 'ca.finish']));
});

test('each step is a dry run unless told otherwise, and is refused out of turn', async () => {
  const { admin } = await startStandin();
  const count = async () => certificatesIn((await admin('ca.show')).certificate).length;
  await expect(admin('ca.finish', really)).rejects.toMatchObject({ code: 'no_ca_overlap' });
  await admin('ca.rotate');
  expect(await count()).toBe(1);
  const racing = await Promise.allSettled([admin('ca.rotate', really), admin('ca.rotate', really)]);
  expect(racing.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['ca_overlap_open']);
  await admin('ca.finish');
  expect(await count()).toBe(2);
});

test('the warning of expiry names the command, and a CA that expires in the overlap hands over', async () => {
  const { bot, admin } = await scene();
  const expiry = expiryOf(bot.ca).getTime();
  setClock(expiry - 60_000);
  expect((await admin('status')).warnings).toContainEqual(expect.stringMatching(/standin ca rotate$/));
  await admin('ca.rotate', really);
  const authorities = certificatesIn((await admin('ca.show')).certificate).map((pem) => new X509Certificate(pem));
  const signer = async () => {
    // OpenSSL still reads the real clock.
    const leaf = (await bot.tls('api.invalid:443', { rejectUnauthorized: false })).getPeerX509Certificate();
    return authorities.findIndex(({ publicKey }) => leaf.verify(publicKey));
  };
  expect(await signer()).toBe(0);
  setClock(expiry + 1000);
  expect(await signer()).toBe(1);
});

test("the command keeps agents' bundle up to date, and a shell that holds the old bundle does not revive the old CA", async () => {
  const { env: own, admin } = await startStandin();
  const bundle = join(own.STANDIN_HOME, 'trust', 'bundle.pem');
  const env = { ...own, SSL_CERT_FILE: bundle };
  expect(await standin(['ca', 'rotate', '--no-dry-run'], { env })).toMatchObject({ code: 0, stderr: '' });
  const both = certificatesIn((await admin('ca.show')).certificate);
  const held = () => both.map((certificate) => readFileSync(bundle, 'utf8').includes(certificate));
  expect(held()).toEqual([true, true]);
  expect(trustBundle((await createAuthority()).certificate, env)).toContain(both[0]);
  expect(await standin(['ca', 'rotate', '--finish', '--no-dry-run'], { env })).toMatchObject({ code: 0, stderr: '' });
  expect(held()).toEqual([false, true]);
});

test('a server that starts with another CA, as after a restore, changes only that in the trust files', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const [old, company] = [await createAuthority(), await createAuthority()];
  const shell = { NODE_EXTRA_CA_CERTS: tempFile('company.pem', company.certificate) };
  const { bundle } = writeTrustFiles(trustFolder(env), old.certificate, shell);
  const { certificate } = await (await startStandin({ env })).admin('ca.show');
  const text = readFileSync(bundle, 'utf8');
  expect([certificate, company.certificate, old.certificate].map((pem) => text.includes(pem))).toEqual([
    true,
    true,
    false,
  ]);
});
