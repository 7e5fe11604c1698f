import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { ask, runAs, script, shell, startRun } from '../support/launch.ts';
import { mockApi } from '../support/mock-api.ts';
import { scene } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';

// Unconfined, so that they need only Node. test/system has the sandbox.
const flags = ['--unconfined'];
const PRINT_ENV = script('console.log(JSON.stringify(process.env))');

test('no secret reaches the command by inheritance', async () => {
  const { env, key, admin, connect, api } = await scene(undefined, { secret: { env: ['ACME_KEY'] } });
  const other = await connect(api, { name: 'other', env: ['OTHER_KEY'], agents: [] });
  const inherited = {
    ACME_KEY: newKey(),
    OTHER_KEY: newKey(),
    COPY: key,
    IN_URL: `https://user:${other.key}@db.test/`,
    ENCODED: Buffer.from(key).toString('base64'),
    ADMIN: (await admin('admin.token')).token,
    MASTER: readFileSync(join(env.STANDIN_HOME, 'master.key'), 'utf8').trim(),
    STANDIN_UPSTREAM_PROXY: 'http://user:password@proxy.test/',
    ALL_PROXY: 'socks5://elsewhere.test',
    'odd-name': 'kept',
  };
  const { stdout, stderr } = await runAs(env, PRINT_ENV, { flags, env: inherited });
  const seen = JSON.parse(stdout);
  expect(Object.fromEntries(Object.entries(seen).filter(([name]) => name in inherited))).toEqual({
    ACME_KEY: 'placeholder-acme',
    OTHER_KEY: 'placeholder-other',
    COPY: 'placeholder-acme',
    'odd-name': 'kept',
  });
  expect(Object.keys(seen).filter((name) => name.startsWith('STANDIN_'))).toEqual([]);
  expect(stderr).toContain('IN_URL, ENCODED, ADMIN, MASTER');
});

test("the user's own git and Java settings are added to", async () => {
  const { env } = await scene();
  const own = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'a.b', GIT_CONFIG_VALUE_0: 'c', JAVA_TOOL_OPTIONS: '-Xmx1g' };
  expect(JSON.parse((await runAs(env, PRINT_ENV, { flags, env: own })).stdout)).toMatchObject({
    GIT_CONFIG_COUNT: '3',
    GIT_CONFIG_KEY_0: 'a.b',
    JAVA_TOOL_OPTIONS: expect.stringMatching(/^-Xmx1g -Djavax.net.ssl.trustStore=/),
  });
});

test('input, output and the way the command ended pass through', async () => {
  const { env } = await scene();
  expect(await runAs(env, shell('cat; echo "$1" >&2; exit 7', '--json'), { flags, input: 'in' })).toMatchObject({
    code: 7,
    stdout: 'in',
    stderr: '--json\n',
  });
  expect(await runAs(env, shell('kill -TERM $$'), { flags })).toMatchObject({ signal: 'SIGTERM' });
  expect(await runAs(env, ['no-such-program'], { flags })).toMatchObject({ code: 127 });
  expect(await runAs(env, [tempFolder()], { flags })).toMatchObject({ code: 126 });
});

test('--agent may be left out only while there is one agent', async () => {
  const { env, admin } = await scene();
  await admin('agent.add', { agent: 'second' });
  expect(await runAs(env, ['true'], { flags })).toMatchObject({ code: 1, stderr: expect.stringContaining('--agent') });
  expect(await runAs(env, ['true'], { flags: [...flags, '--agent', 'second'] })).toMatchObject({ code: 0 });
});

test('it makes no vault', async () => {
  const env = { STANDIN_HOME: join(tempFolder(), 'home') };
  expect(await runAs(env, ['true'], { flags })).toMatchObject({ code: 1, stderr: expect.stringContaining('no vault') });
  expect(existsSync(env.STANDIN_HOME)).toBe(false);
});

test.runIf(process.platform === 'linux')('where it cannot confine, it says why and runs nothing', async () => {
  const { env } = await scene();
  const { code, stdout, stderr } = await runAs(env, shell('echo ran'), { env: { PATH: tempFolder() } });
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/bubblewrap.*--unconfined/s);
});

describe('with no server running', () => {
  const PROXY_ANSWERS = script(`
    console.log('ready');
    const { port } = new URL(process.env.HTTPS_PROXY);
    const { get } = await import('node:http');
    process.stdin.on('data', () => get({ port, host: '127.0.0.1', path: 'http://api.test/', agent: false }, (reply) => console.log(reply.resume().statusCode)));`);

  async function idleVault() {
    const env = { STANDIN_HOME: tempFolder() };
    const operator = operatorOf(env);
    await operator.connect(await mockApi());
    const started = async () => {
      const run = startRun(env, PROXY_ANSWERS, { flags, input: null });
      await expect.poll(() => run.output.stdout).toBe('ready\n');
      return run;
    };
    return { env, started, running: async () => (await operator.admin('status')).running };
  }

  test('two runs share one proxy, which stops with the last', async () => {
    const { started, running } = await idleVault();
    const [first, second] = await Promise.all([started(), started()]);
    first.child.stdin.end();
    expect(await first.exited).toMatchObject({ code: 0 });
    expect(await ask(second, '')).toBe('407');
    second.child.stdin.end();
    await second.exited;
    await expect.poll(running).toBe(false);
  });

  test('kill -9 leaves neither the command nor the proxy behind', async () => {
    const { started, running } = await idleVault();
    const run = await started();
    run.child.kill('SIGKILL');
    await run.exited;
    await expect.poll(running).toBe(false);
  });

  test("the proxy's reason for not starting is shown", async () => {
    const { env } = await idleVault();
    const wrongKey = { ...env, STANDIN_MASTER_KEY: Buffer.alloc(32).toString('base64') };
    const { code, stderr } = await standin(['--json', 'run', ...flags, '--', 'true'], { env: wrongKey });
    expect([code, JSON.parse(stderr).error.code]).toEqual([1, expect.stringContaining('master_key')]);
  });
});
