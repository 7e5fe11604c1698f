import { readFileSync } from 'node:fs';
import { OneCLI as Sdk0 } from 'onecli-sdk-0';
import { OneCLI as Sdk2 } from 'onecli-sdk-2';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { gateway } from '../onecli/gateway.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';

describe.each([
  ['0.5.0', Sdk0, (agent) => agent],
  ['2.2.1', Sdk2, (agent) => ({ agent })],
])('@onecli-sh/sdk %s', (_, OneCLI, forAgent) => {
  const clientOf = ({ ONECLI_URL, ONECLI_API_KEY }) => new OneCLI({ url: ONECLI_URL, apiKey: ONECLI_API_KEY });

  test('ensures an agent twice, and gets and applies its config', async () => {
    // The SDK writes to fixed names in the temporary folder.
    vi.stubEnv('TMPDIR', tempFolder());
    onTestFinished(() => void vi.unstubAllEnvs());
    const { settings, admin } = await gateway();
    const sdk = clientOf(settings);
    const group = { name: 'Main', identifier: 'main' };
    expect([await sdk.ensureAgent(group), await sdk.ensureAgent(group)]).toMatchObject([
      { created: true },
      { created: false },
    ]);

    const { token, caCertificate } = await admin('agent.access', { agent: 'main' });
    const config = await sdk.getContainerConfig(forAgent('main'));
    expect(new URL(config.env.HTTPS_PROXY)).toMatchObject({ hostname: 'host.docker.internal', password: token });
    expect(config.warnings.some((warning) => warning.includes('loopback'))).toBe(process.platform === 'linux');
    await expect(sdk.getContainerConfig(forAgent('other'))).rejects.toMatchObject({ statusCode: 404 });

    const args = [];
    expect(await sdk.applyContainerConfig(args, { agent: 'main' })).toBe(true);
    expect(args).toContain(`HTTPS_PROXY=${config.env.HTTPS_PROXY}`);
    const mount = args.find((arg) => arg.endsWith(`:${config.env.NODE_EXTRA_CA_CERTS}:ro`));
    expect(readFileSync(mount.split(':')[0], 'utf8')).toBe(caCertificate);
    expect(await sdk.applyContainerConfig([])).toBe(true);
    expect(await sdk.getGatewaySkill()).toContain('placeholder');
  });

  test('approves one request, denies one, and lets one time out', async () => {
    const api = await mockApi();
    const { settings, ask, spawn, store, logs } = await gateway({}, { limits: { approvalSeconds: 3 } });
    const { key } = await store(api);
    const main = await spawn();
    await ask('POST /rules', { name: 'Ask first', hostPattern: 'localhost', action: 'manual_approval', enabled: true });
    const seen = [];
    const unanswered = main.request(`${api.url}/late`);
    const { stop } = clientOf(settings).configureManualApproval(async (request) => {
      seen.push(request);
      return request.path === '/late' ? unanswered.then(() => 'approve') : request.path.slice(1);
    });
    onTestFinished(stop);

    const replies = await Promise.all([
      main.request(`${api.url}/approve`),
      main.request(`${api.url}/deny`),
      unanswered,
    ]);
    expect(replies).toMatchObject([
      { status: 200 },
      { refusal: 'manual_approval_denied', text: expect.stringContaining('denied by onecli') },
      { refusal: 'manual_approval_denied', text: expect.stringContaining('in time') },
    ]);
    await expect.poll(() => logs.join()).toContain('"status":410');
    expect(api.requests).toMatchObject([{ url: '/approve', headers: { authorization: `Bearer ${key}` } }]);
    expect(seen).toMatchObject(Array(3).fill({ agent: { externalId: 'main' }, method: 'GET', timeoutSeconds: 3 }));
  });
});
