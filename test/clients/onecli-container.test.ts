import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { STANDIN } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { script, shell } from '../support/launch.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { container, wire } from '../support/namespaces.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const program = (name) => [process.execPath, join(ROOT, 'test/clients/programs', name)];
const standin = (...args) => [process.execPath, STANDIN, ...args];
const [BRIDGE, INSIDE] = ['10.215.0.1', '10.215.0.2'];
const MESSAGES = 'https://api.anthropic.com/v1/messages';

/** A host with Standin and a mock API, and a container that has only what the SDK would have given `docker run`. */
async function nanoclaw(sdk, prefix, flags = []) {
  const [folder, key] = [tempFolder(), newKey(prefix)];
  const write = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const host = await container();
  const inside = await container(host);
  await wire('bridge0', host, BRIDGE, inside, INSIDE);
  await host.exec(['mount', '--bind', write('hosts', '127.0.0.1 api.anthropic.com localhost\n'), '/etc/hosts']);
  const api = await host.daemon(
    script(
      `const answer = ({ headers }, response) =>
        response.end('ok', () => console.log('saw', headers['x-api-key'] ?? '-', headers.authorization ?? '-'));
      (await import('node:https')).createServer(JSON.parse(process.env.TLS), answer).listen(443, () => console.log('up'));`,
    ),
    { TLS: JSON.stringify(await mockAuthority.tlsOptions('api.anthropic.com')) },
  );

  const env = { STANDIN_HOME: join(folder, 'data') };
  await host.daemon(standin('serve', '--proxy', `${BRIDGE}:10255`), env);
  const { data } = JSON.parse(await host.exec(standin('onecli', 'enable', '--json', ...flags), { env }));
  expect(data.warnings).toEqual([]);
  const secret = JSON.stringify({ name: 'Anthropic', type: 'anthropic', value: key, hostPattern: 'api.anthropic.com' });
  const create = 'curl -sSf "$ONECLI_URL/v1/secrets" -H "Authorization: Bearer $ONECLI_API_KEY" --data @-';
  await host.exec(shell(create), { env: data.env, input: secret });
  const trust = ['--allow-private', '--upstream-ca', write('ca.pem', mockAuthority.ca)];
  await host.exec(standin('secret', 'update', 'anthropic', ...trust), { env, input: key });
  const args = JSON.parse(await host.exec([...program('nanoclaw.js'), sdk], { env: { ...data.env, TMPDIR: folder } }));

  const after = (flag) => args.filter((_, index) => args[index - 1] === flag);
  const work = tempFolder();
  const image = [ROOT, dirname(process.execPath), work].flatMap((path) => ['--ro-bind', path, path]);
  const sandbox = [
    ...['bwrap', '--ro-bind', '/', '/', '--dev', '/dev', '--tmpfs', '/tmp', ...image, '--chdir', work],
    ...['--unshare-pid', '--as-pid-1', '--proc', '/proc', '--cap-drop', 'ALL'],
    ...after('-v').flatMap((mount) => ['--ro-bind', ...mount.split(':', 2)]),
    ...after('-e').flatMap((variable) => ['--setenv', ...variable.split(/=(.*)/s, 2)]),
  ];
  expect(args.join()).not.toContain(key);
  return {
    key,
    work,
    apiKey: data.env.ONECLI_API_KEY,
    seen: () => api.stdout.match(/(?<=^saw ).*/gm),
    run: (command, variables) => inside.exec([...sandbox, ...command], { env: variables }),
  };
}

/** The official SDK starts a server whose entry holds nothing but the placeholder. */
function callTool({ work, run }, variables = {}) {
  writeFileSync(join(work, 'mcp.json'), JSON.stringify({ env: { ACME_API_KEY: 'placeholder' } }));
  return run(shell('"$@" || :', ...program('mcp-stdio.js'), 'axios'), { API_URL: MESSAGES, ...variables });
}

test.each([
  ['onecli-sdk-0', 'sk-ant-api03-', 'x-api-key: $ANTHROPIC_API_KEY', (key) => `${key} -`],
  ['onecli-sdk-2', 'sk-ant-oat01-', 'Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN', (key) => `- Bearer ${key}`],
  ['onecli-sdk-0', 'sk-ant-oat01-', 'Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN', (key) => `- Bearer ${key}`],
  ['onecli-sdk-2', 'sk-ant-api03-', 'x-api-key: $ANTHROPIC_API_KEY', (key) => `${key} -`],
])(
  'with %s and a %s value, a container and its stdio MCP server call Anthropic',
  async (sdk, prefix, header, seenAs) => {
    const world = await nanoclaw(sdk, prefix);
    expect(await world.run(shell(`curl -sS -H "${header}" ${MESSAGES} -d {}`))).toBe('ok');
    expect(await callTool(world)).toBe('ok\n');
    await expect.poll(world.seen).toEqual(Array(2).fill(seenAs(world.key)));
  },
);

test('a container reaches the admin API neither directly nor through the proxy, even with the key', async () => {
  const { run, apiKey } = await nanoclaw('onecli-sdk-2', 'sk-ant-api03-');
  const knock = `for way in '*' ''; do for host; do
    curl -s -m 5 --noproxy "$way" -H "Authorization: Bearer $KEY" -o /dev/null \\
      -w '%{http_code} %header{x-standin-error}\\n' "http://$host:10254/v1/agents" || :
  done; done`;
  const answers = await run(shell(knock, BRIDGE, '127.0.0.1', 'localhost'), { KEY: apiKey });
  expect(answers).toBe('000 \n'.repeat(3) + '403 forbidden_address\n'.repeat(3));
});

test('without the Node hook a stdio server loses the proxy, and the launcher gives it back', async () => {
  const world = await nanoclaw('onecli-sdk-2', 'sk-ant-api03-', ['--no-node-hook']);
  expect(await callTool(world)).toMatch(/EAI_AGAIN|ENOTFOUND/);
  const launchers = join(world.work, 'bin');
  mkdirSync(launchers);
  symlinkSync(join(ROOT, 'deploy/keep-proxy'), join(launchers, 'node'));
  expect(await callTool(world, { PATH: `${launchers}:${process.env.PATH}` })).toBe('ok\n');
  await expect.poll(world.seen).toEqual([`${world.key} -`]);
});
