import { once } from 'node:events';
import http2 from 'node:http2';
import { expect, test } from 'vitest';
import { post, readUntil } from '../support/agent.ts';
import { holdingScene } from '../support/approvals.ts';
import { standin } from '../support/cli.ts';
import { newKey } from '../support/fixtures.ts';
import { applyPolicy, keyIn } from '../support/scene.ts';

test('a request waits on record, goes once when approved, and the trail says who decided', async () => {
  const { api, key, admin, hold, requests } = await holdingScene();
  const { reply, approval, id } = await hold('/merge/7?squash=1', post('{"title":"é"}'));
  expect(approval).toMatchObject({
    agent: 'bot',
    rule: 'merges',
    method: 'POST',
    url: `${api.url}/merge/7?squash=1`,
    path: '/merge/7',
    headers: { authorization: 'Bearer placeholder' },
    bodyPreview: '{"title":"é"}',
    bodyTruncated: false,
    secrets: ['acme'],
  });
  expect(Date.parse(approval.expiresAt) - Date.parse(approval.createdAt)).toBe(180_000);
  expect(await requests()).toMatchObject([{ id: approval.requestId, approval: id, outcome: 'in_flight' }]);
  expect(api.sockets).toEqual([]);

  const answers = await Promise.allSettled([admin('approval.approve', { id }), admin('approval.approve', { id })]);
  expect(answers.map(({ reason }) => reason?.code).sort()).toEqual(['approval_decided', undefined]);
  expect((await reply).text).toBe('ok');
  expect(api.requests.map((seen) => [seen.body, keyIn(seen)])).toEqual([['{"title":"é"}', key]]);
  expect(await requests()).toMatchObject([{ outcome: 'forwarded', reason: 'Approved by local.', secrets: ['acme'] }]);
  const { records } = await admin('audit.list', { outcome: 'changed' });
  expect(records[0]).toMatchObject({ action: 'approval.approve', actor: 'local', approval: id });
  expect((await hold('/merge/7?squash=1', post('{"title":"é"}'))).id).not.toBe(id);
});

test('a denial reaches the agent with its reason, and nothing is sent', async () => {
  const { api, admin, hold, requests } = await holdingScene();
  const { reply, id } = await hold();
  await admin('approval.deny', { id, reason: 'not on a Friday' });
  const { status, text } = await reply;
  expect([status, JSON.parse(text)]).toMatchObject([403, { error: 'manual_approval_denied', approval_id: id }]);
  expect(text).toContain('denied by local: not on a Friday');
  expect(await requests()).toMatchObject([{ outcome: 'refused', secrets: [] }]);
  expect(api.sockets).toEqual([]);
});

test('a timeout means no, and a late answer is told from a wrong id', async () => {
  const { api, admin, hold } = await holdingScene({ server: { limits: { approvalSeconds: 0.5 } } });
  const { reply, id } = await hold();
  expect((await reply).refusal).toBe('manual_approval_denied');
  await expect(admin('approval.approve', { id })).rejects.toMatchObject({ status: 410, code: 'approval_expired' });
  await expect(admin('approval.deny', { id: 'apr_0' })).rejects.toMatchObject({ code: 'approval_not_found' });
  expect(api.sockets).toEqual([]);
});

test.each(['HTTP/1.1', 'HTTP/2'])(
  'a client that leaves withdraws its request and frees its place: %s',
  async (kind) => {
    const { api, bot, admin, next, hold } = await holdingScene({ server: { limits: { heldRequestsPerAgent: 1 } } });
    const socket = await bot.tls(api.host, kind === 'HTTP/2' ? { ALPNProtocols: ['h2'] } : {});
    let leave = () => socket.destroy();
    if (kind === 'HTTP/2') {
      const session = http2.connect(api.url, { createConnection: () => socket }).on('error', () => {});
      const stream = session.request({ ':method': 'POST', ':path': '/merge' }).end('{}');
      leave = () => stream.close(http2.constants.NGHTTP2_CANCEL);
    } else socket.write(`POST /merge HTTP/1.1\r\nHost: ${api.host}\r\nContent-Length: 2\r\n\r\n{}`);
    const { id } = await next();
    expect(await bot.request(`${api.url}/merge`)).toMatchObject({ status: 429, refusal: 'limit_reached' });
    leave();
    await expect.poll(async () => (await admin('approval.list')).approvals).toEqual([]);
    await expect(admin('approval.approve', { id })).rejects.toMatchObject({ code: 'approval_expired' });
    await hold();
    expect(api.sockets).toEqual([]);
  },
);

test('nothing is offered for approval until the whole body has come, and one over the limit is refused', async () => {
  const { api, bot, admin, next } = await holdingScene({ server: { limits: { bufferedBodyBytes: 100 } } });
  const upload = (await bot.tunnel(api.host)).start('/merge', { method: 'PUT' });
  upload.write('harmless ');
  expect((await admin('approval.list', { waitSeconds: 0.2 })).approvals).toEqual([]);
  upload.end('and the rest');
  const { id, bodyPreview } = await next();
  await admin('approval.approve', { id });
  await once(upload, 'response');
  expect([bodyPreview, api.requests[0].body]).toEqual(['harmless and the rest', 'harmless and the rest']);
  expect((await bot.request(`${api.url}/merge`, post('x'.repeat(101)))).refusal).toBe('body_too_large');
});

test.each([
  ['agent_disabled', ({ admin }) => admin('agent.disable', { agent: 'bot' })],
  ['token_revoked', ({ admin }) => admin('agent.rotate-token', { agent: 'bot' })],
  ['grant_revoked', ({ admin }) => admin('agent.revoke', { agent: 'bot', secret: 'acme' })],
  ['blocked_by_policy', ({ admin, api }) => applyPolicy(admin, [{ host: api.host, action: 'deny' }])],
])('a held request that is no longer allowed gets %s, and cannot be approved', async (code, change) => {
  const all = await holdingScene();
  const { reply, id } = await all.hold();
  await change(all);
  expect((await reply).refusal).toBe(code);
  await expect(all.admin('approval.approve', { id })).rejects.toMatchObject({ code: 'approval_expired' });
  expect(all.api.sockets).toEqual([]);
});

test('a key rotated during the wait is the one that goes, and the one on record', async () => {
  const { api, admin, hold, requests } = await holdingScene();
  const { reply, id } = await hold();
  const value = newKey();
  await admin('secret.rotate', { name: 'acme', value });
  await admin('approval.approve', { id });
  await reply;
  expect(keyIn(api.requests[0])).toBe(value);
  expect(await requests()).toMatchObject([
    { approval: id, outcome: 'forwarded', uses: [{ version: 2 }] },
    { approval: id, outcome: 'aborted', secrets: [] },
  ]);
});

test('an approval does not cover another secret than the one that was shown', async () => {
  const { api, admin, hold, connect } = await holdingScene();
  const { reply, id } = await hold();
  await connect(api, { name: 'production' });
  await admin('agent.default', { agent: 'bot', secret: 'production' });
  await admin('approval.approve', { id });
  expect((await reply).refusal).toBe('manual_approval_denied');
  expect(api.sockets).toEqual([]);
});

test('a body that is read for approval is not thereby opened to slots', async () => {
  const slots = [{ type: 'body', field: 'token' }];
  const { api, key, admin, hold } = await holdingScene({ secret: { slots } });
  for (const type of ['text/plain', 'application/x-www-form-urlencoded']) {
    const init = { method: 'POST', headers: { 'Content-Type': type }, body: 'token=placeholder' };
    const { reply, id, approval } = await hold('/merge', init);
    expect(approval.bodyPreview).toBe('token=placeholder');
    await admin('approval.approve', { id });
    await reply;
  }
  expect(api.requests.map(({ body }) => body)).toEqual(['token=placeholder', `token=${key}`]);
});

test('a held request is a use of the key only if it goes', async () => {
  const { admin, hold } = await holdingScene();
  const uses = async () => (await admin('secret.show', { name: 'acme' })).versions[0].usedBy;
  for (const decision of ['approval.deny', 'approval.approve']) {
    const { id, reply } = await hold();
    expect(await uses()).toEqual([]);
    await admin(decision, { id });
    await reply;
  }
  expect(await uses()).toMatchObject([{ requests: 1 }]);
});

test('text that an agent dresses up as a key, to hide it from the preview, is announced', async () => {
  const { hold } = await holdingScene();
  const { approval } = await hold('/merge', post('{"run":"echo ?key=aaaaaaaa|./wipe|true"}'));
  expect(approval).toMatchObject({ bodyPreview: '{"run":"echo ?key=****true"}', bodyTruncated: true });
});

test('no segment of a path is hidden by dressing it up as a key', async () => {
  const { hold, api, admin } = await holdingScene();
  const { approval, id } = await hold('/merge/apikey:1/production/force?all=1');
  const path = '/<merge>/<apikey:1>/<production>/<force>';
  expect(approval).toMatchObject({ path, url: `${api.url}${path}?all=1` });
  expect((await admin('approval.deny', { id })).url).toBe(approval.url);
});

test('the preview masks keys, also one that its end cuts through, and credentials that pass', async () => {
  const slots = [
    { type: 'header', name: 'Authorization', format: 'Bearer {value}' },
    { type: 'query', key: 'key' },
  ];
  const { key, hold } = await holdingScene({ secret: { foreign: 'pass', slots } });
  const headers = { Authorization: 'Own issued-1', Cookie: 'session=issued-2' };
  for (const padding of [16_384 - 20, 32_768 - 20]) {
    const body = `${key} ${'.'.repeat(padding - key.length - 1)}${key}${'.'.repeat(9000)}`;
    const { approval } = await hold('/merge?key=issued-3', post(body, headers));
    expect(approval).toMatchObject({ bodyBytes: body.length, bodyTruncated: true });
    expect(JSON.stringify(approval)).not.toMatch(new RegExp(`issued-|${key.slice(0, 12)}`));
  }
});

test.each([
  ['/MERGE/1', { method: 'DELETE' }],
  ['/x/..%2fmerge/1', { method: 'DELETE', headers: { Authorization: 'Own x' } }],
  ['//merge/1', { method: 'DELETE' }],
  ['/merge/1', { method: 'POST', headers: { 'X-HTTP-Method-Override': 'delete' } }],
  ['/merge/1', { method: 'POST', headers: { X_HTTP_Method_Override: 'DELETE' } }],
  ['/merge/1?%5fmethod=delete', { method: 'POST' }],
])('%s with %j is held too', async (path, init) => {
  const { hold } = await holdingScene({ secret: { foreign: 'pass' } }, { methods: ['DELETE'] });
  expect((await hold(path, init)).approval.rule).toBe('merges');
});

test('a tunnel rule below does not get past it, and a WebSocket is refused', async () => {
  const { api, bot, admin, hold } = await holdingScene();
  await admin('agent.allow', { agent: 'bot', rule: { host: api.host, action: 'tunnel', private: true } });
  await hold();
  const socket = await bot.tls(api.host);
  socket.write(`GET /merge HTTP/1.1\r\nHost: ${api.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`);
  expect(await readUntil(socket, /}\n/)).toContain('blocked_by_policy');
  expect(api.sockets).toEqual([]);
});

test('the commands show a request without letting it write to the terminal, and decide on it', async () => {
  const { env, hold } = await holdingScene();
  const { reply, id } = await hold('/merge', post('\x1b[2Jhi\nSecrets  none'));
  const list = JSON.parse((await standin(['approval', 'list', '--json'], { env })).stdout);
  expect(list.data.approvals).toMatchObject([{ id, agent: 'bot', host: 'localhost', method: 'POST', path: '/merge' }]);
  expect((await standin(['approval', 'show', id], { env })).stdout).toContain('| \\u001b[2Jhi\n| Secrets  none');
  expect((await standin(['approval', 'approve', id], { env })).stdout).toContain('Approved for bot');
  expect((await reply).status).toBe(200);
  expect(await standin(['approval', 'deny', id], { env })).toMatchObject({ code: 1 });
});
