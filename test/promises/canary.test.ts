import { readdirSync, readFileSync } from 'node:fs';
import net from 'node:net';
import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { run, serve, standin } from '../support/cli.ts';
import { basic, newKey, tempFile } from '../support/fixtures.ts';
import { listen, mockApi, newAuthority, rawApi } from '../support/mock-api.ts';
import { installed } from '../support/programs.ts';
import { applyPolicy, bearer } from '../support/scene.ts';
import { follow } from '../support/streams.ts';
import { filesIn, holding, percentAll } from '../support/traces.ts';

const SLOTS = [
  { type: 'header', name: 'Authorization', format: 'Bearer {value}' },
  { type: 'basic', half: 'password' },
  { type: 'query', key: 'key' },
  { type: 'path', template: '/bot{value}/' },
  { type: 'body', field: 'token' },
];

/** Every code that the proxy's source can answer with, so that a new one fails this test until it is driven. */
function refusalCodes() {
  const sources = ['proxy', 'inject'].flatMap((name) => {
    const folder = new URL(`../../src/${name}/`, import.meta.url);
    const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
    return files.map((file) => readFileSync(new URL(file, folder), 'utf8'));
  });
  return [...new Set([...sources.join('').matchAll(/new Refusal\(\s*\w+,\s*'(\w+)'/g)].map(([, code]) => code))];
}

/** Replies that quote the request, key and all, from a place where a parser or a message could pick it up. */
const quoting = (key) => ({
  garbage: (head) => head,
  echo: (head) => `HTTP/1.1 500 ${key}\r\nX: ${key}\r\nContent-Length: ${head.length}\r\n\r\n${head}`,
  header: () => `HTTP/1.1 200 OK\r\n${key} \x01: ${key}\r\n\r\n`,
  length: () => `HTTP/1.1 200 OK\r\nContent-Length: ${key}\r\n\r\n`,
  coding: () => `HTTP/1.1 200 OK\r\nContent-Encoding: ${key}\r\n\r\n${key}`,
  transfer: () => `HTTP/1.1 200 OK\r\nTransfer-Encoding: ${key}\r\n\r\n${key}`,
  gzip: (head) => `HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n${head}`,
  chunk: () => `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nz${key}\r\n`,
  cut: (head) => `HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n${head}`,
  upgrade: () => `HTTP/1.1 101 ${key}\r\nConnection: upgrade\r\nUpgrade: ${key}\r\n\r\n`,
  redirect: () => `HTTP/1.1 302 Found\r\nLocation: /?key=${encodeURIComponent(key)}\r\n\r\n`,
  silence: () => '',
});

test('on every error path of the proxy, the key is in no reply, no log line and no file', async () => {
  const key = `${newKey()}+/=${newKey('')}`;
  const script = quoting(key);
  const api = await rawApi((socket, head) => {
    if (head.includes('/stream')) socket.write(`HTTP/1.1 200 OK\r\n\r\n${head}`);
    else socket.end((script[/\/(\w+)\?/.exec(head)?.[1]] ?? script.echo)(head));
  });
  const untrusted = await mockApi(undefined, { authority: await newAuthority() });
  const mute = await listen(net.createServer());
  const slammed = await listen(net.createServer((socket) => socket.destroy()));
  const other = await mockApi();
  const limits = ['dialSeconds=2', 'bufferedBodyBytes=1000', 'streamsPerAgent=2'].flatMap((one) => ['--limit', one]);
  const server = await serve({ flags: ['--log-level', 'trace', ...limits] });
  const { admin, connect } = server;
  const hosts = [api, untrusted, mute, slammed].map(({ host }) => host);
  const { bot } = await connect(api, { value: key, service: 'github', hosts, slots: SLOTS });
  await connect(api, { name: 'bodied', slots: SLOTS.slice(-1) });
  const { host: adminHost } = new URL(server.adminUrl);
  await applyPolicy(admin, [
    { host: api.host, path: '/denied/*', action: 'deny' },
    { host: api.host, path: '/held/*', action: 'approve', limit: '1/day' },
    { host: api.host, path: '/mcp/*', tools: ['drop'], action: 'deny' },
    { host: other.host, action: 'allow' },
    { host: adminHost, action: 'allow', private: true },
  ]);

  const replies = [];
  const call = async (url, init) => replies.push(await bot.request(url, init).catch(({ message }) => message));
  const raw = async (opening, bytes) => {
    const socket = await opening;
    socket.write(bytes);
    replies.push(await readUntil(socket, /}\n|1\.1 407.*\r\n\r\n/s));
  };
  const json = (body, headers) => ({
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...headers },
    body,
  });
  const everySlot = json('{"token":"placeholder"}', { Authorization: basic('me', 'placeholder') });

  // The key is swapped in, and then things go wrong.
  for (const name of Object.keys(script)) await call(`${api.url}/botplaceholder/${name}?key=placeholder`, everySlot);
  for (const { url } of [untrusted, mute, slammed]) await call(`${url}/botplaceholder/x?key=placeholder`, everySlot);

  // The agent has the key, and puts it wherever a refusal might quote it.
  const tail = `/${encodeURIComponent(key)}/${percentAll(key)}?a=${key}&b=${btoa(key)}`;
  for (const url of [api.url, `${api.url}/denied`, other.url, `http://${adminHost}`]) await call(url + tail);
  await call(`https://denied.localhost:${other.port}${tail}`);
  await call(`http://${api.host}${tail}`, withPlaceholder);
  await call(`${api.url}/a/..${tail}`, withPlaceholder);
  await call(`${api.url}/user/keys?a=${key}`, { method: 'POST' });
  for (const init of [
    bearer(key),
    bearer('placeholder-unknown'),
    { headers: { Authorization: basic(key, key) } },
    { headers: { Authorization: ['Bearer placeholder', `Bearer ${key}`] } },
    { headers: { 'X-Api-Key': 'placeholder-bodied' } },
    { headers: { Host: key } },
    { headers: { Expect: key } },
    { method: 'POST', headers: { Trailer: 'X', 'Transfer-Encoding': 'chunked' }, body: key },
    { ...withPlaceholder, method: 'TRACE' },
    json(`{"token":"${key}"}`),
    json(`{"token":${key}`),
    json(key.repeat(50)),
    json(key, { 'Content-Encoding': key }),
  ]) {
    await call(api.url + tail, init);
  }
  await raw(bot.tls(api.host), `GET /${key} ${key}\r\n\r\n`);
  await raw(bot.tls(api.host), `GET / HTTP/1.1\r\nX: ${key.repeat(1000)}\r\n\r\n`);
  await raw(bot.connect(api.host), `\x16\x03\x01\x00\x20${key}`);
  await raw(
    bot.socket(),
    `CONNECT ${encodeURIComponent(key)}:1 HTTP/1.1\r\nProxy-Authorization: ${basic(key, key)}\r\n\r\n`,
  );
  await raw(
    bot.socket(),
    `GET https://me:${key}@${api.host}/ HTTP/1.1\r\nProxy-Authorization: ${bot.authorization}\r\n\r\n`,
  );

  // Rules that hold, count and read the request.
  const held = call(`${api.url}/held${tail}`, json(`"${key}"`, { 'X-Note': key, ...withPlaceholder.headers }));
  const { approvals } = await admin('approval.list', { waitSeconds: 30 });
  replies.push(approvals, await admin('approval.deny', { id: approvals[0].id, reason: key }));
  await held;
  await call(`${api.url}/held${tail}`);
  await call(`${api.url}/mcp${tail}`, json(`{"${key}`));
  await call(`${api.url}/mcp`, json(JSON.stringify({ method: 'tools/call', params: { name: key } })));
  await call(`http://standin.internal${tail}`);
  await call('http://standin.internal/services');

  // An outside store gives the key in a form that cannot be sent.
  const path = tempFile('key', `${key}\n${key}`);
  await connect(api, { name: 'outside', value: undefined, source: { kind: 'file', path }, check: false });
  await call(api.url, bearer('placeholder-outside'));

  // The operator steps in, and the disk fills.
  const tunnel = await bot.tunnel(api.host);
  const streams = [];
  for (const _ of [1, 2]) streams.push(follow(await bot.open(`${api.url}/stream`, withPlaceholder)));
  await call(api.url + tail);
  await connect(api, { name: 'heir' });
  await admin('agent.revoke', { agent: 'bot', secret: 'acme' });
  // That one needs a name outside loopback, and so a fake resolver: see the tests of the company proxy.
  const codes = new Set(['upstream_proxy_refused']);
  // And this one a store that is shared, and fails: see the tests of the gate.
  codes.add('store_unavailable');
  if (installed('prlimit')) {
    await run('prlimit', ['--pid', String(server.child.pid), '--fsize=0:']);
    codes.add((await tunnel.request(tail)).refusal);
    await run('prlimit', ['--pid', String(server.child.pid), '--fsize=unlimited:']);
  } else codes.add('audit_unavailable');
  for (const change of ['agent.disable', 'agent.rotate-token']) {
    await admin(change, { agent: 'bot' });
    replies.push(await tunnel.request(tail));
  }

  const { records } = await admin('audit.list', { limit: 1000 });
  for (const { code } of records) codes.add(code);
  expect.soft(refusalCodes().filter((code) => !codes.has(code))).toEqual([]);
  expect(api.heads[0]).toContain(encodeURIComponent(key));

  const whileRunning = Object.values(filesIn(server.home)).join('');
  server.child.kill('SIGTERM');
  const { stdout, stderr } = await server.exited;
  const seen = JSON.stringify([
    replies.map(({ bytes, ...reply }) => (bytes ? reply : '')),
    replies.filter((reply) => !reply.bytes),
    streams,
  ]);
  const texts = { seen, records: JSON.stringify(records), stdout, stderr, whileRunning, ...filesIn(server.home) };
  expect(stderr).toContain('upstream_broke');
  expect([...holding(key, texts), ...holding(bot.token, texts)]).toEqual([]);
});

test('on the error paths of the admin API and the CLI, the key is in no output and no file', async () => {
  const api = await mockApi();
  const server = await serve({ flags: ['--log-level', 'trace'] });
  const { key } = await server.connect(api);
  const { token } = await server.admin('admin.token');
  const texts = {};

  const post = async (path, body, as = token) => {
    const reply = await fetch(server.adminUrl + path, { method: 'POST', body, ...bearer(as) });
    texts[`admin call ${Object.keys(texts).length}`] = await reply.text();
  };
  await post(`/admin/${key}?a=${key}`, key, key);
  await post(`/admin/${key}`, '{}');
  await post('/admin/secret.rotate', `{"name":"acme","value":"${key}`);
  await post('/admin/secret.rotate', JSON.stringify({ name: key, value: [key], [key]: 1 }));
  await post('/admin/secret.connect', JSON.stringify({ name: 'x', value: key, hosts: [`${key}/`], upstreamCa: key }));

  const file = tempFile('policy.yaml', `name: x\nrules:\n  - { host: a.test, action: ${key} }\n  - [${key}\n`);
  const commands = [
    [['connect', 'acme', '--host', api.host], key],
    [['connect', 'broken', '--host', api.host], `${key}\r\n${key}`],
    [['connect', 'hostless'], key],
    [['connect', 'x', '--host', api.host, '--upstream-ca', file], key],
    [['connect', 'x', '--host', api.host, '--header', `X: ${key}`], key],
    [['rotate', 'unknown'], key],
    [['rotate', 'acme', key]],
    [['rotate', 'acme', `--value=${key}`]],
    [['secret', 'update', 'acme', '--host', 'other.test'], `${key}x`],
    [['secret', 'show', key]],
    [['secret', 'show', 'acme', '--json']],
    [['agent', 'grant', 'bot', key, '--json']],
    [['policy', 'apply', file]],
    [['audit', 'show', key]],
    [['audit', 'list', '--since', key]],
    [['audit', 'list']],
    [['redact'], `${key} ${btoa(key)}`],
  ];
  for (const [args, input] of commands) {
    const { stdout, stderr } = await standin(args, { env: { ...server.env, STANDIN_LOG_LEVEL: 'trace' }, input });
    texts[args.join(' ').replaceAll(key, 'KEY')] = stdout + stderr;
  }

  server.child.kill('SIGTERM');
  const { stdout, stderr } = await server.exited;
  expect(holding(key, { ...texts, stdout, stderr, ...filesIn(server.home) })).toEqual([]);
});
