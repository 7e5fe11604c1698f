import { once } from 'node:events';
import { expect, test } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { mockApi } from '../support/mock-api.ts';
import { allow, keyIn, scene } from '../support/scene.ts';

test('a CONNECT with no token gets an empty Basic challenge, and the retry on that socket succeeds', async () => {
  const { api, bot } = await scene();
  const socket = await bot.socket();
  socket.write(`CONNECT ${api.host} HTTP/1.1\r\nHost: ${api.host}\r\n\r\n`);
  const challenge = await readUntil(socket, /\r\n\r\n/);
  for (const part of [/^HTTP\/1.1 407/, /Proxy-Authenticate: Basic /i, /Content-Length: 0\r/i])
    expect(challenge).toMatch(part);
  bot.socket = async () => socket;
  expect((await bot.request(api.url)).status).toBe(200);
});

test('an https URL sent without CONNECT gets the same policy and swap', async () => {
  const { api, bot, key } = await scene();
  const socket = await bot.socket();
  const get = (url, host) =>
    socket.write(`GET ${url} HTTP/1.1\r\nHost: ${host}\r\nProxy-Authorization: ${bot.authorization}\r\n\r\n`);
  get(`${api.url}/x?y`, api.host);
  expect(await readUntil(socket, /ok$/)).toMatch(/^HTTP\/1.1 200/);
  get('https://denied.invalid/', 'denied.invalid');
  expect(await readUntil(socket, /}\n/)).toMatch(/^HTTP\/1.1 403/);
  expect(api.requests).toMatchObject([{ url: '/x?y', headers: { authorization: `Bearer ${key}` } }]);
  expect(api.requests[0].headers).not.toHaveProperty('proxy-authorization');
});

test('cleartext in a tunnel is served under policy, also when it comes in one packet with the CONNECT', async () => {
  const { bot, admin } = await scene();
  const local = await mockApi(undefined, { secure: false, name: 'host-service.test' });
  expect((await bot.request(local.url)).status).toBe(403);
  await allow(admin, local);
  const socket = await bot.socket();
  socket.write(
    `CONNECT ${local.host} HTTP/1.1\r\nProxy-Authorization: ${bot.authorization}\r\n\r\nGET / HTTP/1.1\r\nHost: ${local.host}\r\n\r\n`,
  );
  expect(await readUntil(socket, /ok$/)).toMatch(/^HTTP\/1.1 200.*HTTP\/1.1 200/s);
});

test('an API that is addressed by number works without a server name', async () => {
  const { api, bot, key } = await scene(undefined, { api: { name: '127.0.0.1' } });
  await bot.request(api.url);
  expect(api.requests.map(keyIn)).toEqual([key]);
});

test('a host that cannot be reached gets a 502 that says why', async () => {
  const { api, bot, admin } = await scene();
  await allow(admin, { host: 'nowhere.invalid' });
  await once(api.server.close(), 'close');
  for (const [url, cause] of [
    [api.url, 'ECONNREFUSED'],
    ['https://nowhere.invalid', 'ENOTFOUND'],
  ]) {
    const { status, text } = await bot.request(url);
    expect({ status, ...JSON.parse(text) }).toMatchObject({
      status: 502,
      retriable: true,
      message: expect.stringContaining(cause),
    });
  }
});

test('a malformed request gets an error that names the place, and nothing is sent', async () => {
  const { api, bot } = await scene();
  const host = `Host: ${api.host}\r\n`;
  const auth = `Proxy-Authorization: ${bot.authorization}\r\n`;
  const inTunnel = [
    ['GET / HTTP/1.1\r\n', 400, /no Host/],
    [`GET / HTTP/1.1\r\n${host}${host}`, 400, /more than one Host/],
    [`G@T / HTTP/1.1\r\n${host}`, 400, /method/i],
    [`GET / HTTP/9.9\r\n${host}`, 400, /version/i],
    [`GET /a\x01 HTTP/1.1\r\n${host}`, 400, /url|path/i],
    [`GET ftp://${api.host}/ HTTP/1.1\r\n${host}`, 400, /target/],
    [`GET / HTTP/1.1\r\n${host}Bad Name: x\r\n`, 400, /header.*byte \d+/i],
    [`GET / HTTP/1.1\r\n${host}X: a\0b\r\n`, 400, /header.*byte \d+/i],
    [`GET / HTTP/1.1\r\n${host}X: a\r\n folded\r\n`, 400, /byte \d+/],
    [`GET / HTTP/1.1\r\n${host}X: ${'a'.repeat(70_000)}\r\n`, 431, /header/i],
    [`PUT / HTTP/1.1\r\n${host}Content-Length: ten\r\n`, 400, /Content.Length/i],
    [`PUT / HTTP/1.1\r\n${host}Content-Length: 1\r\nContent-Length: 2\r\n`, 400, /Content.Length/i],
    [`PUT / HTTP/1.1\r\n${host}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n`, 400, /Content.Length/i],
    [`PUT / HTTP/1.1\r\n${host}Transfer-Encoding: gzip, chunked\r\n`, 400, /Transfer-Encoding/],
    [`PUT / HTTP/1.1\r\n${host}Transfer-Encoding: chunked\r\n\r\nzz`, 400, /chunk/i],
    [`PUT / HTTP/1.1\r\n${host}Expect: magic\r\n`, 417, /Expect/],
    [`CONNECT ${api.host} HTTP/1.1\r\n${auth}`, 400, /inside a tunnel/],
  ];
  const outside = [
    [`GET /x HTTP/1.1\r\n${host}${auth}`, 400, /request line/],
    [`CONNECT no-port.invalid HTTP/1.1\r\n${auth}`, 400, /CONNECT target/],
    [`CONNECT a.invalid:99999 HTTP/1.1\r\n${auth}`, 400, /CONNECT target/],
  ];
  for (const row of [...inTunnel, ...outside]) {
    const [bytes, status, place] = row;
    const socket = await (outside.includes(row) ? bot.socket() : bot.tls(api.host));
    socket.write(`${bytes}\r\n`);
    const reply = await readUntil(socket, /}\n/);
    expect
      .soft(reply, bytes.slice(0, 99))
      .toMatch(new RegExp(`^HTTP/1.1 ${status}.*X-Standin-Error: malformed_request`, 's'));
    expect.soft(/"message":"(.*)","fix"/.exec(reply)?.[1] ?? '', bytes.slice(0, 99)).toMatch(place);
  }
  expect(api.requests).toEqual([]);
});

test('a client that hangs up before its CONNECT is answered does not keep its connection', async () => {
  const { api, bot } = await scene(undefined, { server: { limits: { handshakeSeconds: 600 } } });
  await bot.request(api.url);
  const socket = await bot.socket({ allowHalfOpen: true });
  socket.end(`CONNECT ${api.host} HTTP/1.1\r\nProxy-Authorization: ${bot.authorization}\r\n\r\n`);
  await expect.poll(() => socket.resume().readableEnded).toBe(true);
});
