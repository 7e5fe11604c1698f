import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ToolFilter } from '../../src/proxy/reply/tool-filter.ts';
import { post, readUntil } from '../support/agent.ts';
import { mockApi } from '../support/mock-api.ts';
import { applyPolicy, scene, streamer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';

const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
const call = (name) => rpc('tools/call', { name, arguments: { name: 'delete_all', method: 'x' } });
const json = (value) => post(JSON.stringify(value));
const NO_DELETES = { name: 'no-deletes', tools: ['delete_*'], action: 'deny' };

async function mcpScene(respond, rules = [NO_DELETES], options = {}) {
  const all = await scene(respond, options);
  await applyPolicy(
    all.admin,
    rules.map((rule) => ({ host: all.api.host, ...rule })),
  );
  return { ...all, send: (init, path = '/mcp') => all.bot.request(all.api.url + path, init) };
}

test('a denied tool is refused, alone or in a batch, and the rest arrives byte for byte', async () => {
  const { api, send, requests } = await mcpScene();
  for (const body of [call('delete_contact'), [call('read'), call('delete_contact')]])
    expect((await send(json(body))).refusal).toBe('blocked_by_policy');
  expect((await requests())[0]).toMatchObject({ rule: 'no-deletes', tools: ['read', 'delete_contact'] });
  const bodies = [
    `\ufeff ${JSON.stringify(call('read'), null, 2).replace('"id": 1', '"id": 12345678901234567890')}\r\n`,
    JSON.stringify([call('read'), rpc('ping')]),
    '{"an":"ordinary call"}',
  ];
  for (const body of bodies) await send(post(body, { 'Content-Type': 'application/json; charset=UTF-8' }));
  await send({});
  expect(api.requests.map(({ body }) => body)).toEqual([...bodies, '']);
});

test('no spelling of a denied call gets through', async () => {
  const { api, send } = await mcpScene(undefined, [NO_DELETES, { action: 'tunnel', private: true }]);
  const denied = JSON.stringify(call('delete_x'));
  const spellings = {
    blocked_by_policy: [
      '{"m\\u0065thod":"tools\\/c\\u0061ll","params":{"n\\u0061me":"\\u0064elete_x"}}',
      ...['DELETE_X', 'delete-x', 'ｄelete_x'].map((name) => JSON.stringify(call(name))),
      '{"params":{"a":"\\\\","b":{"name":"read"},"name":"delete_x"},"method":"tools/call"}',
    ],
    malformed_body: [
      '{"method":"tools/call","params":{"name":"delete_x","name":"read"}}',
      '{"method":"tools/call","params":{"name":"read","Name":"delete_x"}}',
      '{"method":"tools/call","params":{"name":"read","name\\u0000":"delete_x"}}',
      '{"method":"tools/call","params":{"name":"read"},"paramſ":{"name":"delete_x"}}',
      '{"method":"tools/call","method":"ping","params":{"name":"delete_x"}}',
      '{"METHOD":"tools/call","params":{"name":"delete_x"}}',
      '{"method":"Tools/Call ","params":{"name":"delete_x"}}',
      '{"method":["tools/call"],"params":{"name":"delete_x"}}',
      '{"method":"tools/call","params":["delete_x"]}',
      ...[['delete_x'], ' delete_x', 'read\0', '\u200bdelete_x'].map((name) => JSON.stringify(call(name))),
      `{"__proto__":${denied}}`,
      `[[${denied}]]`,
      JSON.stringify(denied),
      `{"method":"ping"}\n${denied}`,
      `/**/${denied}`,
      `[${'{},'.repeat(100)}${denied}]`,
      '['.repeat(100_000),
      Buffer.from(denied, 'utf16le'),
      Buffer.from(denied.replace('delete', '\xc1\xa4elete'), 'latin1'),
    ],
  };
  for (const [code, bodies] of Object.entries(spellings))
    for (const body of bodies) expect([body, (await send(post(body))).refusal]).toEqual([body, code]);
  for (const init of [
    post(gzipSync(denied), { 'Content-Encoding': 'gzip' }),
    post(denied.replace('delete', '+AGQ-elete'), { 'Content-Type': 'application/json; charset=utf-7' }),
    post('{"a":"&method=tools/call&params[name]=delete_x&"}', { 'Content-Type': 'application/x-www-form-urlencoded' }),
    post('{}', { 'Content-Type': ['application/json', 'application/json; charset=utf-16'] }),
  ])
    expect((await send(init)).refusal).toBe('malformed_body');
  const asGet = { ...post(denied, { 'Content-Length': denied.length }), method: 'GET' };
  expect((await send(asGet)).refusal).toBe('blocked_by_policy');
  expect(api.sockets).toEqual([]);
});

test('a WebSocket is refused where a tools rule holds, and other paths are not read', async () => {
  const limits = { bufferedBodyBytes: 100 };
  const { api, bot, send } = await mcpScene(undefined, [{ ...NO_DELETES, path: '/mcp' }], { server: { limits } });
  const socket = await bot.tls(api.host);
  socket.write(`GET /MCP/ HTTP/1.1\r\nHost: ${api.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`);
  expect(await readUntil(socket, /}\n/)).toContain('cannot in a WebSocket');
  expect((await send(post('x'.repeat(101)))).refusal).toBe('body_too_large');
  expect((await send(post('x'.repeat(101)), '/upload')).status).toBe(200);
});

test('a rule that allows some tools allows their session, and nothing else', async () => {
  const { send } = await mcpScene(undefined, [
    { tools: ['read_*'], action: 'allow' },
    { path: '/admin/*', action: 'deny' },
    { action: 'deny' },
  ]);
  const statusOf = async (init, path) => (await send(init, path)).status;
  for (const body of [rpc('initialize'), rpc('notifications/initialized'), rpc('tools/list'), call('read_x')])
    expect(await statusOf(json(body))).toBe(200);
  for (const body of [call('write'), call('READ_x'), rpc('resources/read'), { ...rpc('ping'), amount: 5 }, {}, []])
    expect([body, await statusOf(json(body))]).toEqual([body, 403]);
  expect([await statusOf({}), await statusOf(json(rpc('ping')), '/admin/stop')]).toEqual([403, 403]);
});

test('a tool can need approval, and a limit on tools counts each call of a batch', async () => {
  const { admin, send } = await mcpScene(undefined, [
    { tools: ['pay'], action: 'approve' },
    { tools: ['search'], action: 'allow', limit: '3/day' },
  ]);
  const searches = (count) => json(Array(count).fill(call('search')));
  expect(JSON.parse((await send(searches(4))).text)).toMatchObject({ error: 'rate_limited', retriable: false });
  expect([(await send(searches(2))).status, (await send(searches(2))).status]).toEqual([200, 429]);
  expect((await send(json(rpc('initialize')))).status).toBe(200);
  const reply = send(json([call('search'), call('pay')]));
  const [{ id, tools }] = (await admin('approval.list', { waitSeconds: 10 })).approvals;
  await admin('approval.approve', { id });
  expect([tools, (await reply).status]).toEqual([['search', 'pay'], 200]);
});

const TOOLS = '{"name":"delete_a"}, {"name":"read","title":"é ]\\"","max":1e400},{"name":"\\u0064elete_b"}';
const LIST = `{"id":12345678901234567890,"result":{"tools":[${TOOLS}],"nextCursor":"2"}}`;
const SHOWN = LIST.replace(TOOLS, () => '{"name":"read","title":"é ]\\"","max":1e400}');

test.each([
  ['JSON', 'application/json', (list) => list],
  ['a batch', 'application/json', (list) => `[{"id":2,"result":{}}, ${list}]`],
  ['an event stream', 'text/event-stream', (list) => `: hello\r\nevent: message\r\nid: 1\r\ndata: ${list}\r\n\r\n`],
])('denied tools are left out of a list in %s, with or without a secret or gzip', async (_, type, wrap) => {
  const respond = (request, response) => {
    const gzip = request.url === '/gzip';
    response.setHeader('Content-Type', type).setHeader('Content-Encoding', gzip ? 'gzip' : 'identity');
    response.end(gzip ? gzipSync(wrap(LIST)) : wrap(LIST));
  };
  const { api, bot, admin } = await scene(respond);
  const keyless = await mockApi(respond, { secure: false });
  await applyPolicy(admin, [
    { ...NO_DELETES, host: 'localhost' },
    { host: keyless.host, action: 'allow', private: true },
  ]);
  const init = post(JSON.stringify(rpc('tools/list')), { 'Accept-Encoding': 'zstd, gzip' });
  for (const url of [api.url, `${api.url}/gzip`, keyless.url, `${keyless.url}/gzip`])
    expect((await bot.request(url, init)).text).toBe(wrap(SHOWN));
  expect(keyless.requests[0].headers['accept-encoding']).toBe('gzip');
});

test('a list on a standing event stream is filtered as it comes, and scrubbed', async () => {
  let stream;
  const { api, bot, key } = await mcpScene((_, response) => {
    stream = response.setHeader('Content-Type', 'text/event-stream');
    response.write(': open\n');
  });
  const seen = follow(await bot.open(`${api.url}/sse`));
  await expect.poll(() => seen.text).toBe(': open\n');
  stream.write(`data: ${LIST}\n\ndata: ${key}\n\n`);
  await expect
    .poll(() => Buffer.from(seen.text, 'latin1').toString())
    .toBe(`: open\ndata: ${SHOWN}\n\ndata: ${'*'.repeat(key.length)}\n\n`);
});

test('where an event stream is cut into chunks makes no difference, and its memory is given back', async () => {
  const events = (list, end) =>
    [': hi', '', 'id: 1', `data: ${list.slice(0, 27)}`, `data: ${list.slice(27)}`, '', 'data:x', 'data', '', ''].join(
      end,
    );
  const cuts = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });
  await fc.assert(
    fc.property(fc.constantFrom('\n', '\r\n', '\r'), cuts, (end, sizes) => {
      let held = 0;
      const limits = { bufferedBodyBytes: 10_000_000 };
      const exchange = { limits, release: (bytes) => (held -= bytes), holdMessage: (more) => (held += more) >= 0 };
      const filter = ToolFilter.for(exchange, { hidden: (tool) => tool !== 'read' }, 'text/event-stream');
      const bytes = Buffer.from(events(LIST, end));
      const out = [];
      for (let at = 0, size; at < bytes.length; at += size) {
        size = sizes[out.length % sizes.length];
        out.push(filter.push(bytes.subarray(at, at + size)));
      }
      expect(Buffer.concat(out).toString()).toBe(events(SHOWN, end));
      expect(held).toBeLessThanOrEqual(30);
    }),
    { seed: 11, numRuns: 300 },
  );
});

test.each([NO_DELETES, { action: 'approve' }])('a stream that a new rule never saw is ended: %j', async (rule) => {
  const { api, bot, admin } = await scene(streamer().respond);
  const seen = follow(await bot.open(`${api.url}/stream`));
  await applyPolicy(admin, [{ ...rule, host: api.host }]);
  expect(await seen.ended).toBe('broken');
});
