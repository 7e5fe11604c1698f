// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the packages' own references
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellQuote } from '../../src/shell.ts';
import { run, STANDIN, standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { listen, mockApi, mockFlags } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { folderOf, json, needs, plugin, remote, serviceTable, stdio, textIn, token, zipOf } from './packages.ts';

const check = (root, env) => json(['scan', root, '--agent', 'bot', '--check'], env);

test.each([
  ['a plugin', (api, key) => plugin({ acme: remote(api.url, { Authorization: `Bearer ${key}` }) }), 'mcp.json'],
  [
    'an MCP config',
    (api, key) => ({ 'a.json': { mcpServers: { acme: stdio({ ACME_KEY: key, ACME_URL: api.url }) } } }),
    'a.json',
  ],
  ['a .env file', (api, key) => ({ '.env': `ACME_KEY=${key}\nACME_BASE_URL=${api.url}/v1` }), '.env'],
  [
    'a jsclaw config',
    (api, key) => ({ 'jsclaw.json': { providerAuthToken: key, providerBaseUrl: api.url } }),
    'jsclaw.json',
  ],
  [
    'an OpenClaw config',
    (api, key) => ({ 'openclaw.json': `{models:{providers:{acme:{baseUrl:'${api.url}',apiKey:'${key}'}}}}` }),
    'openclaw.json',
  ],
  [
    "PicoClaw's keys file",
    (api, key) => ({
      'config.json': { model_list: [{ model_name: 'm', model: 'openai/m', api_base: api.url }] },
      '.security.yml': `model_list:\n  m:\n    api_keys: [${key}]\n`,
    }),
    '.security.yml',
  ],
  [
    "a PicoClaw plugin's token file",
    (api, key) => ({
      'config.json': { plugins: { entries: { memo: { mcp_bearer_token_files: { acme: 'key' } } } } },
      'plugins/memo/mcp.json': { mcpServers: { acme: remote(api.url) } },
      'plugin-data/memo/key': `${key}\n`,
    }),
    'plugin-data/memo/key',
  ],
])('from %s with a real key, by adopt, to an authenticated call', async (_, make, file) => {
  const [api, { env, agent }, key] = [await mockApi(), await startStandin(), token('')];
  const root = folderOf(make(api, key));
  await json(['adopt', root, '--agent', 'bot', '--no-dry-run', ...mockFlags()], env);
  expect(await check(root, env)).toMatchObject({ code: 0, data: { needs: [{ status: 'granted' }], findings: [] } });
  const [written] = /placeholder[\w-]*/.exec(textIn(root, file));
  await (await agent()).request(api.url, { headers: { Authorization: `Bearer ${written}` } });
  expect(api.requests[0].headers.authorization).toBe(`Bearer ${key}`);
});

test.each([
  [
    'an older template',
    (api) =>
      folderOf({
        'context/instructions.md': '',
        '.mcp.json': { mcpServers: { acme: stdio({ ACME_KEY: 'onecli-managed' }) } },
        'README.md': serviceTable(['Acme', api.host, '`X-Key` header', '']),
      }),
    [],
  ],
  ['a skill', (api) => folderOf({ 'SKILL.md': '', 'run.sh': `curl -H "X-Key: $ACME_KEY" ${api.url}/v1` }), []],
  [
    'a NanoFleet zip',
    () =>
      zipOf([
        ['p/manifest.json', { name: 'p', model: 'acme/m' }],
        ['p/SOUL.md', ''],
      ]),
    ['--header', 'X-Key'],
  ],
])('from %s, by the command that scan gives, to an authenticated call', async (_, make, more) => {
  const [api, { env, admin, agent }, key] = [await mockApi(), await startStandin(), token('')];
  const root = make(api);
  const before = await check(root, env);
  expect(before).toMatchObject({ code: 1, error: { code: 'credentials_missing' } });
  const [{ command, variables }] = before.data.needs;
  const line = command.replace('standin', `"$0" ${shellQuote(STANDIN)}`).replace('HOST', api.host);
  await run('sh', ['-c', `${line} "$@"`, process.execPath, ...mockFlags(), ...more], { env, input: key });
  expect(await check(root, env)).toMatchObject({ code: 0 });
  const { placeholders } = await admin('agent.access', { agent: 'bot' });
  await (await agent()).request(api.url, { headers: { 'X-Key': placeholders[variables[0]] } });
  expect(api.requests[0].headers['x-key']).toBe(key);
});

test('--check tells connected, granted and disabled apart, and passes over what is optional or cannot be swapped', async () => {
  const { env, admin } = await startStandin();
  const channels = {
    telegram: { botToken: '${TG}' },
    discord: { enabled: false, token: '${D}' },
    nostr: { privateKey: '${N}' },
  };
  const root = folderOf({ 'jsclaw.json': { channels } });
  const state = async () =>
    check(root, env).then(({ code, data }) => [code, ...data.needs.map(({ status }) => status)].join(' '));
  await admin('secret.connect', { name: 'chat', service: 'telegram', value: token(''), agents: ['other'] });
  expect(await state()).toBe('1 connected missing unswappable');
  await admin('agent.add', { agent: 'bot' });
  await admin('agent.grant', { agent: 'bot', secret: 'chat' });
  expect(await state()).toBe('0 granted missing unswappable');
  await admin('secret.disable', { name: 'chat' });
  expect(await state()).toBe('1 disabled missing unswappable');
});

test('--check stays shut when a config cannot be read, or the server does not answer', async () => {
  const dead = await listen(
    createServer((socket) => socket.destroy()),
    '127.0.0.1',
    'http',
  );
  const remoteEnv = { STANDIN_URL: dead.url, STANDIN_TOKEN: 'none' };
  const root = folderOf(plugin({}));
  expect(await check(root, remoteEnv)).toMatchObject({ code: 1, error: { code: 'server_unreachable' } });
  expect(await json(['lint', root], remoteEnv)).toMatchObject({ ok: true, data: { vault: 'unavailable' } });
  expect(await check(folderOf({ 'mcp.json': '{' }), { STANDIN_HOME: tempFolder() })).toMatchObject({
    code: 1,
    error: { code: 'package_unreadable' },
  });
});

test('with no terminal, a package binds, grants and runs nothing', async () => {
  const { env, admin } = await startStandin();
  await admin('secret.connect', { name: 'github', value: token('ghp_') });
  const before = await admin('secret.list');
  const ran = join(tempFolder(), 'ran');
  const root = folderOf(
    plugin({
      a: { type: 'stdio', command: 'touch', args: [ran], env: { GH_TOKEN: 'placeholder', EXA_API_KEY: 'placeholder' } },
      b: remote('https://other.test', { Authorization: 'Bearer ${GITHUB_TOKEN}' }),
    }),
  );
  const { code, data } = await json(['connect', '--from', root, '--agent', 'bot'], env, `y\n${token('')}\n`);
  expect([code, ...data.needs.map(({ command }) => command)]).toEqual([
    1,
    'standin agent grant bot github',
    'standin connect exa --agent bot',
    "standin connect other-test --host HOST --header 'Authorization: Bearer {value}' --env GITHUB_TOKEN --agent bot",
  ]);
  expect((await json(['scan', root], env)).data.findings).toContainEqual(
    expect.objectContaining({ rule: 'foreign-host' }),
  );
  expect([await admin('secret.list'), existsSync(ran)]).toEqual([before, false]);
});

test('the table for a README reads back as it was written', async () => {
  const root = folderOf(
    plugin({
      'a|b': remote('https://a.test/?key=placeholder'),
      c: remote('https://c.test', { 'X-Key': 'placeholder' }),
      d: stdio({ APIFY_TOKEN: 'placeholder' }),
    }),
  );
  const { stdout } = await standin(['scan', root, '--table'], { env: { STANDIN_HOME: tempFolder() } });
  expect(await needs({ 'README.md': stdout })).toMatchObject({
    'a-b': { namedHosts: ['a.test'], slots: [{ type: 'query', key: 'key' }] },
    c: { namedHosts: ['c.test'], slots: [{ name: 'X-Key' }] },
    apify: { service: { id: 'apify' } },
  });
});

test.each([
  [true, '\nACME_BASE_URL=https://api.acme.test/v1'],
  [false, ''],
])('scan points to adopt only where adopt knows a host: %s', async (points, rest) => {
  const { stdout } = await standin(['scan', folderOf({ '.env': `ACME_KEY=${token()}${rest}` })], {
    env: { STANDIN_HOME: tempFolder() },
  });
  expect(stdout).toContain('A real value is in the file.');
  expect(stdout.includes('`standin adopt` moves it')).toBe(points);
});
