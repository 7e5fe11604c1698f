import { expect, test } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { run, serve } from '../support/cli.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { installed } from '../support/programs.ts';
import { scene, streamer } from '../support/scene.ts';
import { filesIn } from '../support/traces.ts';

test('forwarded, failed and refused requests each get a record that says who refused', async () => {
  const { api, bot, requests } = await scene((request, response) =>
    request.url === '/reset' ? request.socket.destroy() : response.writeHead(Number(request.url.slice(1))).end(),
  );
  for (const path of ['/200', '/401', '/reset']) await bot.request(api.url + path, withPlaceholder);
  const refusal = await bot.request('https://denied.invalid/x');

  const call = { agent: 'bot', host: 'localhost', port: api.port, method: 'GET', secrets: ['acme'] };
  expect((await requests()).reverse()).toMatchObject([
    { ...call, path: '/200', status: 200, outcome: 'forwarded', refusedBy: null },
    { ...call, path: '/401', status: 401, outcome: 'forwarded', refusedBy: 'api' },
    { ...call, path: '/reset', status: 502, outcome: 'failed' },
    { id: JSON.parse(refusal.text).request_id, host: 'denied.invalid', secrets: [], refusedBy: 'standin' },
  ]);
});

test('a missing token, bytes that are not HTTP and a failed handshake are audited too', async () => {
  const { api, bot, requests } = await scene();
  for (const bytes of [`CONNECT ${api.host} HTTP/1.1\r\n\r\n`, '\x01\x02\r\n\r\n']) {
    const socket = await bot.socket();
    socket.write(bytes);
    await readUntil(socket, /\r\n\r\n/);
  }
  (await bot.connect(api.host)).end('\x16\x03\x01\x00\x05hello');
  await expect
    .poll(async () => (await requests()).map(({ code }) => code).reverse())
    .toEqual(['proxy_auth_required', 'malformed_request', 'tls_handshake_failed']);
});

test('a client that leaves in mid-reply is recorded as having done so', async () => {
  const { api, bot, requests } = await scene(streamer().respond);
  (await bot.open(`${api.url}/stream`)).on('error', () => {}).destroy();
  await expect.poll(() => requests()).toMatchObject([{ outcome: 'aborted', status: 200, secrets: ['acme'] }]);
});

test('every admin change is recorded with who made it', async () => {
  const { admin, adminUrl } = await scene();
  const { token } = await admin('admin.token', { name: 'alice' });
  await callAdmin({ STANDIN_URL: adminUrl, STANDIN_TOKEN: token }, 'secret.rotate', { name: 'acme', value: newKey() });
  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  expect((await admin('audit.list')).records.reverse()).toMatchObject([
    { action: 'secret.connect', actor: 'local', outcome: 'changed' },
    { action: 'admin.token', actor: 'local' },
    { action: 'secret.rotate', actor: expect.stringContaining('alice'), target: expect.stringContaining('acme') },
    { action: 'agent.revoke', actor: 'local', target: 'bot acme' },
  ]);
});

test('the record is on disk by the time the API sees the request', async () => {
  const { api, bot, home } = await scene((request, response) =>
    response.end(String(Object.values(filesIn(home)).some((text) => text.includes(request.url)))),
  );
  const tunnel = await bot.tunnel(api.host);
  for (const path of ['/on-a-new-connection', '/on-a-kept-one']) expect((await tunnel.request(path)).text).toBe('true');
});

test('kill -9 under load loses the record of no request that the API saw', async () => {
  const server = await serve();
  const api = await mockApi((_, response) => {
    if (api.requests.length === 300) server.child.kill('SIGKILL');
    else response.end('ok');
  });
  const { bot } = await server.connect(api);
  let count = 0;
  const hammer = async () => {
    const tunnel = await bot.tunnel(api.host);
    while (api.requests.length < 300) await tunnel.request(`/${count++}`, withPlaceholder);
  };
  await Promise.allSettled(Array.from({ length: 8 }, hammer));
  await server.exited;

  const records = await (await serve({ env: server.env })).requests();
  const recorded = new Map(records.map((record) => [record.path, record]));
  expect(api.requests.filter(({ url }) => !recorded.has(url))).toEqual([]);
  expect(recorded.size).toBe(records.length);
  expect(recorded.get(api.requests[299].url)).toMatchObject({ outcome: 'interrupted', secrets: ['acme'] });
});

test.skipIf(!installed('prlimit'))(
  'while no record can be written, requests get 503 and nothing is sent or changed',
  async () => {
    const api = await mockApi();
    const { child, connect, admin, requests } = await serve();
    const { bot, key } = await connect(api);
    const limitFiles = async (size) =>
      expect(await run('prlimit', ['--pid', String(child.pid), `--fsize=${size}:`])).toMatchObject({ code: 0 });
    const tunnel = await bot.tunnel(api.host);
    await tunnel.request('/before', withPlaceholder);

    // Ten bytes, so that the journal is left with half a line.
    await limitFiles(10);
    expect(await tunnel.request('/during', withPlaceholder)).toMatchObject({
      status: 503,
      refusal: 'audit_unavailable',
    });
    expect((await bot.request(`https://denied.localhost:${api.port}/`)).status).toBe(503);
    await expect(admin('secret.rotate', { name: 'acme', value: newKey() })).rejects.toMatchObject({ status: 503 });

    await limitFiles('unlimited');
    await tunnel.request('/after', withPlaceholder);
    expect(api.requests).toMatchObject([
      { url: '/before' },
      { url: '/after', headers: { authorization: `Bearer ${key}` } },
    ]);
    expect((await requests()).map(({ path }) => path)).toEqual(['/after', '/before']);
  },
);

test("a flood of refusals becomes counted summaries, and hides no other agent's refusal", async () => {
  const { api, bot, admin, agent, requests } = await scene(undefined, { secret: { agents: ['bot', 'quiet'] } });
  const tunnel = await bot.tunnel('denied.invalid:443');
  for (let count = 0; count < 800; count++) expect((await tunnel.request('/')).status).toBe(403);
  await (await agent('quiet')).request('https://denied.invalid/');
  await bot.request(api.url);

  const { records } = await admin('audit.list', { agent: 'bot', outcome: 'refused', limit: 1000 });
  expect(records.length).toBeLessThan(600);
  expect(records.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(800);
  expect(await requests({ agent: 'quiet' })).toHaveLength(1);
  expect(await requests({ outcome: 'forwarded' })).toHaveLength(1);
});
