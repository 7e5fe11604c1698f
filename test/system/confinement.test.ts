import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve, standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { runAs, script, shell } from '../support/launch.ts';
import { mockApi } from '../support/mock-api.ts';
import { scene } from '../support/scene.ts';

const unconfined = { flags: ['--unconfined'] };

/** Tries each way out, and prints the names of those that worked. */
const attempts = (targets) =>
  script(
    `import { once } from 'node:events';
    import { readFile } from 'node:fs/promises';
    import { connect } from 'node:net';
    const worked = [];
    for (const [name, target] of Object.entries(JSON.parse(process.argv[1]))) {
      const attempt = target.file ? readFile(target.file) : once(connect(target).unref(), 'connect');
      const alive = setInterval(() => {}, 1000);
      await attempt.then(() => worked.push(name), () => {});
      clearInterval(alive);
    }
    console.log(worked.join());`,
    JSON.stringify(targets),
  );

async function unixSocket(path) {
  const server = net.createServer((socket) => socket.destroy());
  onTestFinished(() => void server.close());
  await once(server.listen(path), 'listening');
  return { path };
}

test.runIf(process.env.CI)('these tests run as an ordinary user', () => {
  expect(process.getuid()).not.toBe(0);
});

test("it cannot reach a mock, the admin port, the host's sockets or the key, though its folder holds them", async () => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, 'deep'));
  const [home, keyFile] = [join(cwd, 'deep', 'home'), join(cwd, 'deep', 'the.key')];
  writeFileSync(keyFile, Buffer.alloc(32, 7).toString('base64'));
  symlinkSync(keyFile, join(cwd, 'link'));
  // Only the server is told where the key is.
  const { adminUrl, admin } = await serve({ env: { STANDIN_HOME: home, STANDIN_MASTER_KEY_FILE: keyFile } });
  await admin('agent.add', { agent: 'bot' });
  const targets = {
    mock: { host: '127.0.0.1', port: (await mockApi()).port },
    admin: { host: '127.0.0.1', port: Number(new URL(adminUrl).port) },
    socket: await unixSocket(join(tempFolder(), 'host.sock')),
    socketInFolder: await unixSocket(join(cwd, 'deep', 'host.sock')),
    abstractSocket: await unixSocket(`\0${cwd}`),
    key: { file: keyFile },
    keyByLink: { file: 'link' },
    vault: { file: join(home, 'vault.db') },
    adminToken: { file: join(home, 'server.json') },
  };
  const env = { STANDIN_HOME: home };
  expect((await runAs(env, attempts(targets), { cwd, ...unconfined })).stdout.trim()).toBe(Object.keys(targets).join());
  expect(await runAs(env, attempts(targets), { cwd })).toMatchObject({ code: 0, stdout: '\n' });
});

describe('the key file stays hidden', () => {
  const ways = {
    'in the working folder': (parent) => ({ cwd: parent }),
    'when that folder is the vault': (_, home) => ({ cwd: home }),
    'behind a linked working folder': (_, __, link) => ({ cwd: link }),
    'in a folder on PATH': (parent) => ({ env: { PATH: `${parent}:${process.env.PATH}` } }),
    'behind a link on PATH': (_, __, link) => ({ env: { PATH: `${link}:${link}/home:${process.env.PATH}` } }),
    'in a folder given by flag': (_, __, link) => ({ flags: ['--write', link] }),
  };
  test.each(Object.keys(ways))('%s', async (way) => {
    const [parent, link] = [tempFolder(), join(tempFolder(), 'link')];
    const home = join(parent, 'home');
    symlinkSync(parent, link);
    const { env } = await scene(undefined, { server: { env: { STANDIN_HOME: home } } });
    const targets = { real: { file: join(home, 'master.key') }, linked: { file: join(link, 'home', 'master.key') } };
    expect(await runAs(env, attempts(targets), ways[way](parent, home, link))).toMatchObject({ code: 0, stdout: '\n' });
  });
});

test('the cover cannot be lifted, nor the vault moved aside', async () => {
  const cwd = tempFolder();
  const { env } = await scene(undefined, { server: { env: { STANDIN_HOME: join(cwd, 'a', 'home') } } });
  const tries = `umount a/home; unshare -Urm sh -c 'umount -l a/home; mkdir b; mount --bind a b; cat a/home/* b/home/*'
    mv a moved; mv a/home a/moved; touch a/home/planted; touch a/own; ls -A a a/home`;
  expect((await runAs(env, shell(tries), { cwd })).stdout).toBe('a:\nhome\nown\n\na/home:\n');
});

test('it holds no capability, binds no low port, and sees no process or descriptor of the host', async () => {
  const { env, pid, admin } = await serve();
  await admin('agent.add', { agent: 'bot' });
  const { stdout } = await runAs(env, shell('grep -E "^(Cap|NoNewPrivs)" /proc/self/status; cat /proc/[0-9]*/cmdline'));
  expect(stdout.match(/^Cap\w+:\s0+$/gm)).toHaveLength(5);
  expect(stdout).toMatch(/NoNewPrivs:\s1/);
  expect(stdout).not.toContain(readFileSync(`/proc/${pid}/cmdline`, 'utf8'));

  const bind = script(
    `(await import('node:net')).createServer().listen(81, () => process.exit()).on('error', ({ code }) => console.log(code))`,
  );
  expect((await runAs(env, bind)).stdout).toBe('EACCES\n');

  const folder = openSync(env.STANDIN_HOME, 'r');
  onTestFinished(() => closeSync(folder));
  const stdio = ['pipe', 'pipe', 'pipe', ...Array(60).fill('ignore'), folder];
  expect((await runAs(env, shell('ls /proc/$$/fd; cat /proc/[0-9]*/fd/63/master.key'), { stdio })).stdout).toBe(
    '0\n1\n2\n',
  );
});

test("the sandbox's other processes hold none of the caller's variables", async () => {
  const { env, key } = await scene();
  const { stdout } = await runAs(env, shell('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline'), { env: { COPY: key } });
  expect(stdout).toContain('COPY=placeholder-acme');
  expect(stdout).not.toContain(key);
});

test('no DNS query leaves, and no other datagram', async () => {
  const { env, lookups } = await scene();
  const [server, heard] = [createSocket('udp4'), []];
  onTestFinished(() => void server.close());
  await once(server.on('message', (message) => heard.push(message)).bind(0, '127.0.0.1'), 'listening');
  const queries = script(
    `import dns from 'node:dns/promises';
    import { readFileSync } from 'node:fs';
    const own = new dns.Resolver({ timeout: 200, tries: 1 });
    own.setServers([process.argv[1]]);
    await own.resolve4('data.exfil.test').catch(() => {});
    if (process.argv[2]) console.log(JSON.stringify({
      address: (await dns.lookup('data.exfil.test')).address,
      text: await dns.resolveTxt('data.exfil.test').catch(({ code }) => code),
      refusal: (await fetch('https://data.exfil.test/')).status,
      routes: readFileSync('/proc/net/route', 'utf8').trim().split('\\n').length - 1,
    }));`,
    `127.0.0.1:${server.address().port}`,
  );
  expect(JSON.parse((await runAs(env, [...queries, 'all'])).stdout)).toEqual({
    address: expect.stringMatching(/^127\./),
    text: 'ENODATA',
    refusal: 403,
    routes: 0,
  });
  expect({ heard, lookups }).toEqual({ heard: [], lookups: [] });
  await runAs(env, queries, unconfined);
  expect(heard).not.toEqual([]);
});

test('it writes its folder, its own lasting home and what flags add, and nothing else', async () => {
  const { env, admin } = await scene();
  await admin('agent.add', { agent: 'second' });
  const [cwd, readable, writable, other] = [tempFolder(), tempFolder(), tempFolder(), tempFolder()];
  writeFileSync(join(readable, 'file'), 'read\n');
  const flags = ['--agent', 'bot', '--read', readable, '--write', writable];
  const tries =
    'cat "$1/file"; for folder in "$@" . "$HOME" /tmp /usr /; do touch "$folder/new" && echo "$folder"; done';
  const { stdout } = await runAs(env, shell(tries, readable, writable, other), { cwd, flags });
  expect(stdout.trim().split('\n')).toEqual(['read', writable, '.', '/run/standin/home', '/tmp']);

  const kept = (agent) => runAs(env, shell('ls ~/new /tmp/new'), { flags: ['--agent', agent] });
  expect([(await kept('bot')).stdout, (await kept('second')).stdout]).toEqual(['/run/standin/home/new\n', '']);
});

test('doctor passes every check', async () => {
  const { code, stdout } = await standin(['doctor', '--json'], { env: (await scene()).env });
  expect([code, ...JSON.parse(stdout).data.checks.map(({ status }) => status)]).toEqual([0, ...Array(6).fill('ok')]);
});
