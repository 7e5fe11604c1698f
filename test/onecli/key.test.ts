import { expect, test } from 'vitest';
import { proxyForContainers } from '../../src/onecli/reach.ts';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { startStandin } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';
import { gateway } from './gateway.ts';

test('the routes are off until they are enabled', async () => {
  const { adminUrl, token } = await startStandin();
  expect((await fetch(`${adminUrl}/v1/health`)).status).toBe(404);
  for (const Authorization of ['', 'Bearer ', `Bearer ${token}`])
    expect((await fetch(`${adminUrl}/v1/agents`, { headers: { Authorization } })).status).toBe(401);
});

test('only health needs no key, and the key opens nothing else', async () => {
  const { ask, admin, settings, spawn } = await gateway();
  const others = [null, (await admin('admin.token')).token, (await spawn()).token];
  for (const prefix of ['/api', '/v1']) {
    expect((await ask(`GET ${prefix}/health`, undefined, null)).json).toMatchObject({ status: 'ok' });
    for (const path of ['/agents', '/container-config', '/gateway-url', '/gateway/ca', '/secrets', '/rules', '/user']) {
      for (const key of others)
        expect(await ask(`GET ${prefix}${path}`, undefined, key)).toMatchObject({
          status: 401,
          text: expect.stringContaining('ONECLI_API_KEY'),
        });
      expect((await ask(`GET ${prefix}${path}`)).status).toBe(200);
    }
  }
  for (const key of [settings.ONECLI_API_KEY, settings.ONECLI_API_KEY.slice(3)])
    expect((await ask('POST /admin/status', {}, key)).status).toBe(401);
  expect(await ask('GET /policy')).toMatchObject({ status: 404, json: { code: 'not_supported' } });
});

test('a second enable gives the same key and loosens nothing, and disable ends the key for good', async () => {
  const tight = { policy: 'connected-only', secrets: 'selective', foreign: 'refuse' };
  const { ask, admin, settings } = await gateway(tight);
  expect(settings.ONECLI_API_KEY).toMatch(/^oc_/);
  expect(await admin('onecli.enable')).toMatchObject({ ...tight, env: settings });
  await admin('onecli.disable');
  expect((await ask('GET /agents')).status).toBe(401);
  expect(await admin('onecli.enable')).toMatchObject(tight);
  expect((await ask('GET /agents')).status).toBe(401);
});

test("tightening reaches the agents that exist, but not one's own policy", async () => {
  const { admin, spawn } = await gateway();
  await spawn('one');
  await spawn('two');
  await admin('agent.policy', { agent: 'two', policy: 'connected-only' });
  await admin('onecli.enable', { policy: 'read-only-web', secrets: 'selective', foreign: 'refuse' });
  const { agents } = await admin('onecli.enable', { secrets: 'all', foreign: 'replace' });
  expect(agents).toMatchObject([
    { policy: 'read-only-web', secrets: 'selective', foreign: 'refuse' },
    { policy: 'connected-only', secrets: 'selective', foreign: 'refuse' },
  ]);
});

test('the key and agent tokens are in no list, log, record or file', async () => {
  const { ask, admin, settings, spawn, logs, home } = await gateway();
  const key = settings.ONECLI_API_KEY;
  const { token } = await spawn();
  await ask(`GET /agents/${key}`, undefined, null);
  const sinks = {
    ...filesIn(home),
    agents: (await ask('GET /agents')).text,
    error: (await ask(`GET /agents/${key}`)).text,
    ownKey: (await ask('GET /user/api-key')).text,
    status: JSON.stringify(await admin('onecli.status')),
    audit: JSON.stringify(await admin('audit.list')),
    logs: logs.join(),
  };
  expect([...holding(key.slice(-48), sinks), ...holding(token, sinks)]).toEqual([]);
  expect((await admin('audit.list')).records).toContainEqual(
    expect.objectContaining({ actor: 'onecli', action: 'onecli.agent.add' }),
  );
});

test('the command says what agents get, and its settings alone go to standard output', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const { stdout, stderr } = await standin(['onecli', 'enable'], { env });
  expect(stdout).toMatch(/^ONECLI_URL=\S+10254\S*\nONECLI_API_KEY=oc_\w+\n$/);
  expect(stderr).toMatch(/every secret.*--secrets selective\n.*open.*--policy.*\n.*replaced.*--foreign refuse/);
  const { data } = JSON.parse((await standin(['onecli', 'enable', '--json'], { env })).stdout);
  expect(stdout).toContain(data.env.ONECLI_API_KEY);
  expect((await standin(['redact'], { env, input: stdout })).stdout).not.toContain(data.env.ONECLI_API_KEY.slice(-20));
});

test.each([
  ['127.0.0.1', undefined, 'linux', 'http://host.docker.internal:10255', 1],
  ['127.0.0.1', undefined, 'darwin', 'http://host.docker.internal:10255', 0],
  ['127.0.0.1', 'http://host.docker.internal:10255', 'linux', 'http://host.docker.internal:10255', 1],
  ['127.0.0.1', 'http://proxy.acme.test:8080', 'linux', 'http://proxy.acme.test:8080', 0],
  ['0.0.0.0', undefined, 'linux', 'http://host.docker.internal:10255', 0],
  ['172.17.0.1', undefined, 'linux', 'http://172.17.0.1:10255', 0],
])('a proxy on %s with public URL %s on %s is %s to a container', (address, publicUrl, platform, url, warnings) => {
  const proxyUrl = `http://${address.replace('0.0.0.0', '127.0.0.1')}:10255`;
  const serving = { proxyUrl, publicUrl, proxy: { server: { address: () => ({ address, port: 10255 }) } } };
  expect(proxyForContainers(serving, platform)).toEqual({
    url,
    warnings: Array(warnings).fill(expect.stringContaining('--proxy')),
  });
});
