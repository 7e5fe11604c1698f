import { describe, expect, test } from 'vitest';
import { checkAuthority } from '../../src/cli/doctor/doctor.ts';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';

describe('doctor', () => {
  test('it swaps a key through the running proxy, and leaves the vault as it was', async () => {
    const { env, admin, requests } = await scene();
    const contents = () => Promise.all([admin('secret.list'), admin('agent.list')]);
    const before = await contents();
    expect((await standin(['doctor'], { env })).stdout).toMatch(/^ok +key store.*^ok +CA.*^ok +ports.*^ok +swap/ms);
    expect(await requests()).toMatchObject([{ status: 200, secrets: [expect.stringMatching(/^doctor-/)] }]);
    expect(await contents()).toEqual(before);
    expect((await admin('audit.summary')).attention).toEqual({ echoed: [], leaked: [], newlyRefused: [] });
  });

  test('a proxy that cannot swap fails it, and is cleaned up after', async () => {
    const { env, admin } = await startStandin({ lookup: () => Promise.reject(new Error('down')) });
    expect(await standin(['doctor'], { env })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^failed +swap.*\n +Fix: /m),
    });
    expect(await admin('agent.list')).toEqual({ agents: [] });
  });

  test('with --json, a failure is fatal and has its fix', async () => {
    const { code, stderr } = await standin(['doctor', '--json'], { env: { STANDIN_HOME: tempFolder() } });
    expect(code).toBe(1);
    expect(JSON.parse(stderr).error).toMatchObject({
      code: 'checks_failed',
      fix: expect.stringContaining('standin connect'),
    });
  });

  test('a CA near its end is a warning, and one past it a failure', () => {
    expect(checkAuthority({ caExpires: '2999-01-01', warnings: ['soon'] }).status).toBe('warning');
    expect(checkAuthority({ caExpires: '2001-01-01', warnings: ['soon'] }).status).toBe('failed');
  });
});
