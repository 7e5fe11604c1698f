import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { VERSION } from '../../src/version.ts';
import { withPlaceholder } from '../support/agent.ts';
import { STANDIN, standin, start } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockApi, mockFlags } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

/** A running server, and the built command pointed at it. */
async function withServer() {
  const server = await startStandin();
  const { env } = server;
  const cli = (line, options) => standin(line.split(' '), { env, ...options });
  return {
    ...server,
    cli,
    data: async (line, options) => JSON.parse((await cli(`${line} --json`, options)).stdout).data,
    follow: (line, options) => start(process.execPath, [STANDIN, ...line.split(' ')], { env, ...options }),
  };
}

describe('the JSON envelope', () => {
  test('success is on standard output, with exit code 0', async () => {
    const { code, stdout, stderr } = await (await withServer()).cli('secret list --json');
    expect([code, stderr]).toEqual([0, '']);
    const metadata = { command: 'secret list', version: VERSION };
    expect(JSON.parse(stdout)).toEqual({ ok: true, data: { secrets: [] }, metadata });
  });

  test('an operational error is on standard output with exit code 0, while people get exit code 1', async () => {
    const api = await mockApi((request) => request.socket.destroy(), { secure: false });
    const env = { STANDIN_HOME: tempFolder(), STANDIN_URL: api.url, STANDIN_TOKEN: 't' };
    const { code, stdout, stderr } = await standin(['status', '--json'], { env });
    expect([code, stderr]).toEqual([0, '']);
    expect(JSON.parse(stdout)).toMatchObject({ ok: false, error: { code: 'server_unreachable', retriable: true } });
    expect(await standin(['status'], { env })).toMatchObject({ code: 1, stdout: '' });
  });

  test.each([
    ['connect', 'acme --value=hunter2hunter2', 'usage'],
    ['connect', 'acme --basic me:hunter2hunter2', 'usage'],
    ['audit list', '--since yesterday', 'usage'],
    ['policy apply', 'missing.yaml', 'file_unreadable'],
  ])('"%s %s" is fatal: standard error, exit code 1', async (command, rest, code) => {
    const result = await standin(`${command} ${rest} --json`.split(' '), { env: { STANDIN_HOME: tempFolder() } });
    expect(result).toMatchObject({ code: 1, stdout: '' });
    expect(JSON.parse(result.stderr)).toMatchObject({
      ok: false,
      error: { code, retriable: false },
      metadata: { command },
    });
    expect(result.stderr).not.toContain('hunter2');
  });
});

test('the help of every command has an example of it', async () => {
  let help = '';
  const check = (command, path) => {
    help = '';
    command.outputHelp();
    expect(help.split('Examples:')[1], path).toContain(path);
    for (const child of command.commands) check(child, `${path} ${child.name()}`);
  };
  for (const file of readdirSync(new URL('../../src/cli/commands', import.meta.url))) {
    const program = new Command('standin').configureOutput({ writeOut: (text) => (help += text) });
    const exported = Object.entries(await import(`../../src/cli/commands/${file.slice(0, -3)}.ts`));
    for (const [name, register] of exported) if (name.endsWith('Commands')) register(program, {});
    for (const command of program.commands) check(command, `standin ${command.name()}`);
  }
  expect(await standin(['--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Examples:') });
});

test('status does not make a vault', async () => {
  const env = { STANDIN_HOME: join(tempFolder(), 'home') };
  expect(await standin(['status'], { env })).toMatchObject({ code: 0 });
  expect(existsSync(env.STANDIN_HOME)).toBe(false);
});

test('connect drops one trailing newline and no more, and its flags declare the slots', async () => {
  const { cli, agent } = await withServer();
  const api = await mockApi();
  const key = newKey();
  const line = `connect acme --host ${api.host} --header X-Key:{value} ${mockFlags().join(' ')} --agent bot`;
  expect(await cli(line, { input: `${key}\n\n` })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/LF.*X-Key/),
  });
  expect(await cli(line, { input: `${key}\r\n` })).toMatchObject({ code: 0, stdout: expect.not.stringContaining(key) });
  await (await agent()).request(api.url, withPlaceholder);
  expect(api.requests[0].headers['x-key']).toBe(key);
});

test('widening reads the value from standard input, and removing is a dry run until told otherwise', async () => {
  const { cli, data, admin, connect } = await withServer();
  const { key } = await connect({ host: 'a.test' });
  const widen = 'secret update acme --host b.test';
  expect(await cli(widen)).toMatchObject({ code: 1, stderr: expect.stringContaining('needs its current value') });
  expect(await data(widen, { input: key })).toMatchObject({ hosts: ['b.test'] });
  expect((await cli('secret remove acme')).stdout).toMatch(/Would remove acme.*bot/);
  expect((await admin('secret.list')).secrets).toHaveLength(1);
  await cli('secret remove acme --no-dry-run');
  expect((await admin('secret.list')).secrets).toEqual([]);
});

test('a faulty policy file is named with its line, and the last good policy stays', async () => {
  const { cli, admin } = await withServer();
  const cwd = tempFolder();
  const apply = (action) => {
    writeFileSync(join(cwd, 'p.yaml'), `name: p\nrules:\n  - { host: a.test, action: ${action} }\n`);
    return cli('policy apply p.yaml', { cwd });
  };
  expect(await apply('deny')).toMatchObject({ code: 0 });
  expect(await apply('permit')).toMatchObject({ code: 1, stderr: expect.stringContaining('p.yaml:3:') });
  expect((await admin('policy.show', { name: 'p' })).policy.rules).toMatchObject([{ action: 'deny' }]);
});

test('env hands out placeholders and a bundle, and the same token in every format', async () => {
  const { cli, data, admin, agent } = await withServer();
  await admin('secret.connect', { name: 'slack', value: newKey(), agents: ['bot'] });
  const { token, ca, port } = await agent();
  const { env } = await data('env --agent bot');
  expect(env).toMatchObject({
    HTTPS_PROXY: `http://bot:${token}@127.0.0.1:${port}`,
    SLACK_BOT_TOKEN: 'xoxb-placeholder-slack',
  });
  expect(readFileSync(env.SSL_CERT_FILE, 'utf8')).toContain(ca);
  expect((await cli('env --agent bot')).stdout).toContain(`export HTTPS_PROXY=${env.HTTPS_PROXY}\n`);
  expect((await cli('env --agent bot --format docker')).stdout).toContain(
    `HTTPS_PROXY=http://bot:${token}@host.docker.internal:${port}\n`,
  );
});

test('ca export writes only public certificates', async () => {
  const cwd = tempFolder();
  await (await withServer()).cli('ca export', { cwd });
  const files = readdirSync(join(cwd, 'certs'));
  expect(files).toEqual(['bundle.pem', 'ca.pem', 'truststore.jks']);
  for (const file of files) expect(readFileSync(join(cwd, 'certs', file), 'utf8')).not.toContain('PRIVATE');
});

test('admin token prints the same token each time, and STANDIN_URL takes it', async () => {
  const { cli, data, adminUrl } = await withServer();
  const { stdout } = await cli('admin token');
  expect(stdout).toBe(`${(await data('admin token')).token}\n`);
  const env = { STANDIN_HOME: tempFolder(), STANDIN_URL: adminUrl, STANDIN_TOKEN: stdout };
  expect(await data('status', { env })).toMatchObject({ running: true, adminUrl });
});

describe('audit', () => {
  test('show says whether Standin or the API refused', async () => {
    const { cli, connect, requests } = await withServer();
    const api = await mockApi((_, response) => response.writeHead(401).end());
    const { bot } = await connect(api);
    await bot.request(api.url, withPlaceholder);
    await bot.request(api.url, { headers: { Authorization: 'Bearer theirs' } });
    const [byStandin, byApi] = await requests();
    expect((await cli(`audit show ${byApi.id}`)).stdout).toContain('the API refused it with 401');
    expect((await cli(`audit show ${byStandin.id}`)).stdout).toMatch(/Standin refused it \(foreign_credential\).*Fix/s);
  });

  test('list pages up to any limit, and filters', async () => {
    const { data, connect } = await withServer();
    const api = await mockApi();
    const tunnel = await (await connect(api)).bot.tunnel(api.host);
    for (let count = 0; count < 1010; count++) await tunnel.request(`/${count}`);
    const { records } = await data(`audit list --agent bot --host ${api.host} --since 1h --limit 1005`);
    expect(records.map(({ path }) => path)).toEqual(Array.from({ length: 1005 }, (_, index) => `/${1009 - index}`));
  });

  test('tail prints earlier records, then each new one once', async () => {
    const { follow, connect } = await withServer();
    const api = await mockApi();
    const { bot } = await connect(api);
    await bot.request(`${api.url}/before`);
    const { output } = follow('audit tail --agent bot');
    await expect.poll(() => output.stdout).toContain('/before');
    await bot.request(`${api.url}/after`);
    await expect.poll(() => output.stdout.match(/\/\w+$/gm)).toEqual(['/before', '/after']);
  });
});

test('terminal escapes in stored text are shown as text', async () => {
  const { cli, admin } = await withServer();
  await admin('policy.apply', { policy: { name: 'p', description: 'a\x1b[2J\x9b\u202eb' } });
  for (const line of ['policy list', 'policy list --json', 'policy show p']) {
    expect((await cli(line)).stdout, line).toMatch(/a\\(u001b|e)\[2J\\(u00|x)9b\\u202eb/);
  }
});

describe('redact', () => {
  test('a large binary input changes only where a key is', async () => {
    const { follow, connect } = await withServer();
    const { key } = await connect({ host: 'a.test' });
    const noise = Buffer.from(randomBytes(1_500_000).map((byte) => byte | 0x80));
    const around = (text) =>
      Buffer.concat([Buffer.from(text), noise, Buffer.from(`\0${text}\n`), noise, Buffer.from(text)]);
    const { child, exited } = follow('redact', { input: around(key) });
    child.stdout.setEncoding('latin1');
    expect((await exited).stdout === around(`****${key.slice(-4)}`).toString('latin1')).toBe(true);
  });

  test('each line is passed on as it ends, and a key split between writes is still masked', async () => {
    const { follow, connect } = await withServer();
    const { key } = await connect({ host: 'a.test' });
    const { child, output, exited } = follow('redact', { input: null });
    child.stdin.write(`first\n${key.slice(0, 20)}`);
    await expect.poll(() => output.stdout).toBe('first\n');
    child.stdin.end(key.slice(20));
    expect(await exited).toMatchObject({ code: 0, stdout: `first\n****${key.slice(-4)}` });
  });

  test('UTF-16, in which it would find nothing, is refused', async () => {
    const input = Buffer.from('\ufeffa line\n', 'utf16le');
    expect(await (await withServer()).cli('redact', { input })).toMatchObject({ code: 1, stdout: '' });
  });
});

test('the demo shows a swap, a scrubbed echo, a refusal and a rotation, and leaves nothing behind', async () => {
  const folder = tempFolder();
  const { code, stdout } = await standin(['demo'], { env: { HOME: folder, TMPDIR: folder } });
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /Bearer placeholder.*Bearer \*{4}\w{4}.*Bearer \*{20}.*Agent got +403.*Agent got +200.*secret\.rotate/s,
  );
  expect(stdout).not.toContain('acme_live_');
  expect(readdirSync(folder)).toEqual([]);
});
