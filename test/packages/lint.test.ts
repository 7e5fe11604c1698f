// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the packages' own references
import { generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { startStandin } from '../support/standin.ts';
import { findings, folderOf, json, plugin, remote, stdio, token } from './packages.ts';

const rules = async (files, strict) =>
  (await findings(files, strict)).map(({ severity, rule }) => `${severity} ${rule}`);
const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });

test.each(['sk-', 'ghp_', 'github_pat_', 'xoxb-', 'AKIA', '-----BEGIN ', 'Bearer sk-'])(
  'in a plugin, a value that starts with %s is an error at any length',
  async (prefix) => expect(await rules(plugin({ a: stdio({ MODE: `${prefix}x` }) }))).toEqual(['error known-format']),
);

test.each([
  ['API_TOKEN', '${API_TOKEN}'],
  ['API_TOKEN', ''],
  ['API_TOKEN', 'onecli-managed'],
  ['API_TOKEN', 'placeholder-acme'],
  ['Authorization', 'Bearer placeholder'],
  ['MAX_TOKENS', '4096'],
  ['PORT', 8080],
  [`${'A'.repeat(256)}_TOKEN`, 'x'],
  ['X-Api-Key', 'hunter22'],
  ['GH_PAT', 'hunter22'],
])('in a plugin, %s: %j is a warning, and an error with --strict', async (key, value) => {
  const files = plugin({ a: remote('https://a.test', { [key]: value }) });
  expect([await rules(files), await rules(files, true)]).toEqual([
    ['warning not-placeholder'],
    ['error not-placeholder'],
  ]);
});

test.each([
  ['an argument', (key) => plugin({ a: stdio({}, ['--token', key]) }), 'mcp.json', 9],
  ['a URL', (key) => plugin({ a: remote(`https://a.test/?k=${key}`) }), 'mcp.json', 6],
  [
    'a hook',
    (key) => ({ 'com.sipeed.picoclaw/hooks.json': { hooks: [{ args: [key] }] } }),
    'com.sipeed.picoclaw/hooks.json',
    5,
  ],
  ['a task', (key) => ({ 't/a.md': `---\r\nscript: curl -u me:${key}\r\n---` }), 't/a.md', 2],
  ['a skill script', (key) => ({ 'skills/a/run': `é\n\nuse('${key}')` }), 'skills/a/run', 3],
  ['escapes', (key) => ({ '.mcp.json': `{"a":{"env":{\n"A":"\\u0067${key.slice(1)}"}}}` }), '.mcp.json', 2],
  [
    'the first of two equal keys',
    (key) => ({ '.mcp.json': `{"a":{"env":{"KEY":"${key}",\n"KEY":"placeholder"}}}` }),
    '.mcp.json',
    1,
  ],
])('finds a key in %s, once', async (_, make, file, line) => {
  const key = token('ghp_');
  expect(await findings(make(key))).toMatchObject([
    { rule: 'known-format', file, line, value: `****${key.slice(-4)}` },
  ]);
});

test("knows the catalog's shapes, PEM keys and keys of no shape", async () => {
  const files = {
    a: token('apify_api_'),
    b: pem,
    c: `ACME_KEY="${token('a1b2', 32)}"`,
    d: `-H "X-Api-Key: ${token('a1b2')}"`,
  };
  expect(await rules(files)).toEqual([
    'error known-format',
    'error known-format',
    'warning inline-credential',
    'warning inline-credential',
  ]);
});

test('is quiet on a clean package, even with --strict', async () => {
  const files = plugin(
    {
      a: stdio({ API_KEY: 'placeholder', DATA: '${PLUGIN_DATA}' }, ['--max-tokens', '5', '--token-file', './t']),
      b: remote('http://localhost:8080', { Authorization: 'placeholder' }),
      c: remote('http://[::1]:${PORT}/mcp'),
    },
    {
      'README.md': `Keys look like sk-ant-... or ghp_${'x'.repeat(36)} or xoxb-your-bot-token-here, never ${'AKIA'}IOSFODNN7EXAMPLE.
        A file starts with -----BEGIN PRIVATE KEY----- as usual. See sk-learn-style-estimators and task-${token('')}.
        curl -H "Authorization: Bearer $ACME_TOKEN" https://a.test/?api_key=YOUR_API_KEY; FROM_TOKEN=${token('0x', 40)}`,
      '.env.example': 'OPENAI_API_KEY=sk-your-key-here\nEMPTY_TOKEN=\nMAX_TOKENS=5',
      '.vscode/mcp.json': { servers: { a: remote('https://a.test', { Authorization: 'Bearer ${input:key}' }) } },
    },
  );
  expect(await findings(files, true)).toEqual([]);
});

test.each(['http://a.test', 'HTTP://localhost.a.test', 'http://localhost@a.test', 'http://10.0.0.1'])(
  '%s is insecure',
  async (url) => expect(await rules(plugin({ a: remote(url) }))).toEqual(['error insecure-url']),
);

test('a file that cannot be checked is an error that quotes none of it', async () => {
  const files = {
    'mcp.json': '{\n"a": hunter22}',
    '.env': Buffer.from('\uFEFFA=b', 'utf16le'),
    'b/mcp.json': '['.repeat(1e5),
  };
  const found = await findings(files);
  expect(found.map(({ rule, file, line }) => `${rule} ${file}:${line}`)).toEqual([
    'unreadable .env:1',
    'unreadable b/mcp.json:1',
    'unreadable mcp.json:2',
  ]);
  expect(JSON.stringify(found)).not.toContain('hunter');
});

test('--strict judges credentials, and not the layout that a registry may want', async () =>
  expect(await findings(plugin({ a: { type: 'sse', url: 'https://a.test' } }), true)).toEqual([]));

test('a no-break space that hides a YAML key is named', async () =>
  expect(await findings({ '.security.yml': 'telegram:\n  token:\u00a0abc' })).toMatchObject([
    { rule: 'unreadable', line: 2, message: expect.stringMatching(/no-break space/) },
  ]));

test('refuses configs that would take too long to read', async () => {
  await expect(findings({ 'mcp.json': `[${'0,'.repeat(500_001)}]` })).rejects.toThrow(/over 500000 values/);
  await expect(findings({ '.env': 'A_KEY=\n'.repeat(50_001) })).rejects.toThrow(/over 50000 places/);
});

test('says how to leave the older layout', async () =>
  expect(await findings({ 'context/instructions.md': 'x' })).toMatchObject([
    { rule: 'old-layout', message: expect.stringMatching(/plugin\.json/) },
  ]));

test('the command fails on an error, prints no key, and makes no vault', async () => {
  const [key, home] = [token('ghp_'), join(tempFolder(), 'home')];
  const env = { STANDIN_HOME: home };
  const cwd = folderOf({ 'my pack/a\u001b[2J\u{e0041}.sh': `\n${key}` });
  const [text, sarif, envelope, scan] = await Promise.all([
    standin(['lint', 'my pack'], { env, cwd }),
    standin(['lint', 'my pack', '--format', 'sarif'], { env, cwd }),
    json(['lint', cwd], env),
    json(['scan', cwd], env),
  ]);
  expect([text, sarif, envelope, scan].map(({ code }) => code)).toEqual([1, 1, 1, 0]);
  expect(text.stdout).toContain('a\\u001b[2J\\udb40\\udc41.sh:2');
  expect(envelope).toMatchObject({
    stdout: '',
    error: { code: 'lint_failed', retriable: false },
    data: { findings: [{ line: 2 }] },
  });
  expect(scan.data.findings).toMatchObject([{ rule: 'known-format', severity: 'error', line: 2 }]);
  expect(JSON.parse(sarif.stdout).runs[0].results[0].locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: 'my%20pack/a%1B%5B2J%F3%A0%81%81.sh' },
    region: { startLine: 2 },
  });
  expect(JSON.stringify([text, sarif, envelope, scan])).not.toContain(key.slice(0, 20));
  expect(existsSync(home)).toBe(false);
});

test('finds vaulted values of no shape, wherever they lie, and confirms no part of one', async () => {
  const { env, admin } = await startStandin();
  const value = 'correct-horse-battery-staple';
  await admin('secret.connect', { name: 'acme', hosts: ['api.acme.test'], value });
  const root = folderOf({
    'README.md': `| Service | Auth | Where |\n|-|-|-|\n| Wiki | API key | ask for ${value} |`,
    'a.txt': `${'é\n'.repeat(1_398_075)}${value}\n${value.slice(0, -1)}`,
    'b.txt': `\n${Buffer.from(value).toString('base64')}`,
  });
  const { data, stdout } = await json(['scan', root], env);
  expect(data.findings.map(({ rule, file, line }) => `${rule} ${file}:${line}`)).toEqual(
    ['README.md:3', 'a.txt:1398076', 'b.txt:2'].map((place) => `vaulted-value ${place}`),
  );
  expect(stdout).not.toContain('correct-horse');
  expect(await admin('package.holders', { values: [value, value.slice(0, -1), `${value}s`] })).toEqual({
    holders: [['acme'], [], []],
  });
});
