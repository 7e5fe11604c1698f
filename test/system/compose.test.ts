import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { STANDIN } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { script, shell } from '../support/launch.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { container, wire } from '../support/namespaces.ts';

const deployed = (name) => fileURLToPath(new URL(`../../deploy/${name}`, import.meta.url));
const { services, networks } = parse(readFileSync(deployed('compose.yaml'), 'utf8'), { merge: true });

test('the Compose file leaves the agent one internal network, and nothing runs as root or publishes a port', () => {
  expect(services.agent).toMatchObject({ network_mode: 'service:sidecar', user: 'node' });
  expect(Object.keys(services.sidecar.networks)).toEqual(['agents']);
  expect(networks.agents.internal).toBe(true);
  for (const service of Object.values(services))
    expect([service.ports, service.cap_drop]).toEqual([undefined, ['ALL']]);
  expect(readFileSync(deployed('Dockerfile'), 'utf8')).toMatch(/^USER [1-9]/m);
});

const setSysctls = (box, { sysctls }) =>
  Promise.all(
    Object.entries(sysctls).map(([name, value]) =>
      box.exec(shell(`echo ${value} > /proc/sys/${name.replaceAll('.', '/')}`)),
    ),
  );

test("with that file's addresses and commands, the agent reaches the proxy port and nothing else", async () => {
  const [folder, key] = [tempFolder(), newKey()];
  const proxy = await container();
  const [agent, outside] = [await container(proxy), await container(proxy)];
  const [proxyAddress, agentAddress] = [services.standin, services.sidecar].map(
    (own) => own.networks.agents.ipv4_address,
  );
  const [proxyOutside, apiAddress] = ['10.214.0.2', '10.214.0.3'];
  await wire('agents', proxy, proxyAddress, agent, agentAddress);
  await wire('outside', proxy, proxyOutside, outside, apiAddress);
  await setSysctls(proxy, services.standin);
  await setSysctls(agent, services.sidecar);
  // More than Docker gives it: even with a route through the proxy's container, nothing is passed on.
  await agent.exec(shell(`ip route add default via ${proxyAddress}`));
  await outside.exec(shell(`ip route add default via ${proxyOutside}`));
  writeFileSync(join(folder, 'hosts'), `${apiAddress} api.acme.test\n`);
  writeFileSync(join(folder, 'ca.pem'), mockAuthority.ca);
  await proxy.exec(['mount', '--bind', join(folder, 'hosts'), '/etc/hosts']);
  await agent.exec(['mount', '--bind', deployed('resolv.conf'), '/etc/resolv.conf']);

  const api = await outside.daemon(
    script(
      `const { createServer } = await import('node:https');
      const answer = (request, response) => response.end('ok', () => console.log(request.headers.authorization));
      for (const port of [443, 8443]) createServer(JSON.parse(process.env.TLS), answer).listen(port, () => console.log('up'));`,
    ),
    { TLS: JSON.stringify(await mockAuthority.tlsOptions('api.acme.test')) },
  );
  const env = { STANDIN_HOME: join(folder, 'data') };
  const standin = (...args) => [process.execPath, STANDIN, ...args];
  await proxy.daemon(standin(...services.standin.command), env);
  const hosts = ['--host', 'api.acme.test', '--host', 'api.acme.test:8443'];
  const trust = ['--allow-private', '--upstream-ca', join(folder, 'ca.pem')];
  await proxy.exec(standin('connect', 'acme', ...hosts, ...trust, '--agent', 'bot'), { env, input: key });

  // Read as Docker reads an env file. The folder of certificates is where it is, not mounted.
  const envFile = await proxy.exec(standin('env', '--agent', 'bot', '--format', 'docker', '--sidecar'), { env });
  const lines = envFile
    .replaceAll(services.agent.volumes[0].target, join(env.STANDIN_HOME, 'trust'))
    .trim()
    .split('\n');
  const agentEnv = Object.fromEntries(lines.map((line) => /^(\w+)=(.*)$/.exec(line).slice(1)));
  const unprivileged = ['setpriv', '--bounding-set=-all', '--inh-caps=-all'];
  await agent.daemon([...unprivileged, ...standin(...services.sidecar.command)], agentEnv);
  await agent.exec([process.execPath, ...services.sidecar.healthcheck.test.slice(2)]);
  await proxy.exec([process.execPath, ...services.standin.healthcheck.test.slice(2)]);

  const clients =
    'curl -sS https://api.acme.test && curl -sS --noproxy "*" https://api.acme.test https://api.acme.test:8443';
  expect(await agent.exec(shell(clients), { env: agentEnv })).toBe('okokok');
  await expect.poll(() => api.stdout.match(/^Bearer .*/gm)).toEqual(Array(3).fill(`Bearer ${key}`));

  const targets = [proxyAddress, proxyOutside, apiAddress, '127.0.0.1'].flatMap((host) =>
    [443, 10254, 10255].map((port) => `${host}:${port}`),
  );
  const knock =
    'for target; do (curl -s --connect-timeout 2 -m 5 -o /dev/null -w "%{num_connects} $target\\n" "http://$target" || :) & done; wait';
  expect((await agent.exec(shell(knock, ...targets))).match(/(?<=^1 ).*/gm)).toEqual([`${proxyAddress}:10255`]);
  expect((await outside.exec(shell(knock, `${proxyOutside}:10255`, `${proxyOutside}:10254`))).match(/^1 /m)).toBeNull();
});
