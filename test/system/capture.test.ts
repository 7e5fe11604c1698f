import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/cli.ts';
import { basic, tempFolder } from '../support/fixtures.ts';
import { ask, FETCH_EACH_LINE, runAs, script, shell, startRun } from '../support/launch.ts';
import { mockApi } from '../support/mock-api.ts';
import { keyIn, scene } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';

const named = { api: { name: 'api.acme.test' } };
const FETCH =
  "fetch(process.argv[1], { headers: { Authorization: 'Bearer placeholder' } }).then((r) => r.text()).then(console.log)";

test.each(['api.acme.test', 'localhost', '127.0.0.1'])(
  "Node's fetch with an empty environment reaches %s with the key",
  async (name) => {
    const { env, api, key } = await scene(undefined, { api: { name } });
    // As the MCP SDK starts a server: by `process.execPath`, with next to no variables.
    const parent = script(
      `(await import('node:child_process')).spawnSync(process.execPath, ['-e', ...process.argv.slice(1)], { env: {}, stdio: 'inherit' })`,
      FETCH,
      api.url,
    );
    expect(await runAs(env, parent)).toMatchObject({ stdout: 'ok\n', stderr: '' });
    expect(api.requests.map(keyIn)).toEqual([key]);
  },
);

test('curl gets through with its variables and without', async () => {
  const { env, api, key } = await scene(undefined, named);
  expect((await runAs(env, shell('curl -sS "$1" && env -i curl -sS "$1"', api.url))).stdout).toBe('okok');
  expect(api.requests.map(keyIn)).toEqual([key, key]);
});

test('so does Java', async () => {
  const { env, api, key } = await scene(undefined, named);
  const cwd = tempFolder();
  const main = 'System.out.write(new java.net.URI(args[0]).toURL().openStream().readAllBytes()); System.out.flush();';
  writeFileSync(
    join(cwd, 'Get.java'),
    `class Get { public static void main(String[] args) throws Exception { ${main} } }`,
  );
  const both = 'java Get.java "$1" && env -i "$(command -v java)" Get.java "$1"';
  expect((await runAs(env, shell(both, api.url), { cwd })).stdout).toBe('okok');
  expect(api.requests.map(keyIn)).toEqual([key, key]);
});

test('git answers a challenge with the placeholder, with no set-up', async () => {
  const challenge = (request, response) =>
    request.headers.authorization
      ? response.end(
          request.url.includes('/info/refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n',
        )
      : response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="git"' }).end();
  const { env, api, key } = await scene(challenge, { ...named, secret: { placeholderOnly: true } });
  expect((await runAs(env, ['git', 'ls-remote', `${api.url}/repo.git`])).stdout).toContain('refs/heads/main');
  expect(api.requests.at(-1).headers.authorization).toBe(basic('x-access-token', key));
});

test("the agent's own local server stays its own, beside a captured port", async () => {
  const { env } = await scene();
  const serveAndGet = script(`
    const server = (await import('node:http')).createServer((_, response) => response.end('mine')).listen(3000);
    (await import('node:child_process')).spawn('curl', ['-sS', 'http://localhost:3000'], { stdio: 'inherit' }).on('exit', () => server.close());`);
  expect((await runAs(env, serveAndGet)).stdout).toBe('mine');
});

async function fetcher(env) {
  const running = startRun(env, ['env', '-i', ...FETCH_EACH_LINE], { input: null });
  await expect.poll(() => running.output.stdout).toBe('ready\n');
  return running;
}

test('a port that is granted while it runs is captured, and a rotated token is not picked up', async () => {
  const { env, connect, admin } = await scene();
  const [running, later] = [await fetcher(env), await mockApi(undefined, { name: 'later.test' })];
  expect(await ask(running, later.url)).toBe('ECONNREFUSED');
  await connect(later, { name: 'later' });
  await expect.poll(() => ask(running, later.url)).toBe('200');

  await admin('agent.rotate-token', { agent: 'bot' });
  const last = await mockApi();
  await connect(last, { name: 'last' });
  await expect.poll(() => ask(running, last.url)).toBe('ECONNRESET');
});

test('a proxy is started if none is running, and again if it dies', async () => {
  const env = { STANDIN_HOME: tempFolder() };
  const [{ connect, admin }, api] = [operatorOf(env), await mockApi()];
  await connect(api);
  const running = await fetcher(env);
  expect(await ask(running, api.url)).toBe('200');
  process.kill((await admin('status')).pid, 'SIGKILL');
  await expect.poll(() => ask(running, api.url)).toBe('200');
  running.child.stdin.end();
  await running.exited;
  await expect.poll(async () => (await admin('status')).running).toBe(false);
});

test("a client's auth file is made once, and never through a link to the host", async () => {
  const { env } = await scene(undefined, { secret: { env: ['OPENAI_API_KEY'] } });
  const outside = tempFolder();
  const first = await runAs(env, shell('cat ~/.codex/auth.json; rm -r ~/.codex; ln -s "$1" ~/.codex', outside));
  expect(JSON.parse(first.stdout)).toEqual({ OPENAI_API_KEY: 'placeholder-acme' });
  expect(await runAs(env, ['true'])).toMatchObject({ code: 0 });
  expect((await run('ls', ['-A', outside])).stdout).toBe('');
});
