import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { ENV_FORMATS } from '../../src/launch/env-formats.ts';
import { agentEnvironment } from '../../src/launch/environment.ts';
import { trustFilesIn, writeTrustFiles } from '../../src/launch/trust-files.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockAuthority } from '../support/mock-api.ts';

const access = {
  agent: 'bot',
  token: 't',
  proxyUrl: 'http://127.0.0.1:10255',
  placeholders: { KEY: 'placeholder-a' },
  gitLogins: [],
  hosts: [],
};
const trust = trustFilesIn('/certs');

test('the environment names the proxy in both cases, the bundle and each placeholder', () => {
  expect(agentEnvironment(access, trust)).toMatchObject({
    HTTPS_PROXY: 'http://bot:t@127.0.0.1:10255',
    https_proxy: 'http://bot:t@127.0.0.1:10255',
    NO_PROXY: 'localhost,127.0.0.1,::1',
    no_proxy: 'localhost,127.0.0.1,::1',
    NODE_USE_ENV_PROXY: '1',
    SSL_CERT_FILE: '/certs/bundle.pem',
    KEY: 'placeholder-a',
  });
});

test('a proxy on port 80 keeps its port', () => {
  expect(agentEnvironment({ ...access, proxyUrl: 'http://proxy.test' }, trust).HTTPS_PROXY).toMatch(/proxy\.test:80$/);
});

test('a loopback name that a secret is bound to goes through the proxy', () => {
  expect(agentEnvironment({ ...access, hosts: ['localhost:8443'] }, trust).NO_PROXY).toBe('127.0.0.1,::1');
});

test.each(['/plain/path', '/My Files/#1/$HOME', "/o'brien/ca.pem", ''])('%j survives each format', (VALUE) => {
  expect(execFileSync('sh', ['-c', `${ENV_FORMATS.shell({ VALUE })}\nprintf %s "$VALUE"`]).toString()).toBe(VALUE);
  expect(parseEnv(`${ENV_FORMATS.dotenv({ VALUE })}\n`)).toEqual({ VALUE });
  expect(JSON.parse(ENV_FORMATS.mcp({ VALUE }))).toEqual({ env: { VALUE } });
  expect(ENV_FORMATS.docker({ VALUE })).toBe(`VALUE=${VALUE}`);
});

test("a container's user can read the trust files whatever the umask, and a mounted file is not replaced", () => {
  const folder = join(tempFolder(), 'certs');
  const umask = process.umask(0o077);
  onTestFinished(() => void process.umask(umask));
  const { ca, bundle } = writeTrustFiles(folder, mockAuthority.ca, {});
  expect([folder, ca, bundle].map((path) => statSync(path).mode & 0o777)).toEqual([0o755, 0o644, 0o644]);
  const { ino } = statSync(bundle);
  writeTrustFiles(folder, mockAuthority.ca, { SSL_CERT_FILE: bundle });
  expect(statSync(bundle).ino).toBe(ino);
});
