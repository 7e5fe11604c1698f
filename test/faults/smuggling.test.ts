import https from 'node:https';
import tls from 'node:tls';
import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { frame, PREFACE } from '../support/http2-peers.ts';
import { listen, mockAuthority, rawApi } from '../support/mock-api.ts';
import { Ordeal } from './ordeal.ts';

const [DATA, HEADERS, RST_STREAM, SETTINGS] = [0, 1, 3, 4];
const [END_STREAM, END_HEADERS] = [1, 4];

/** HPACK literals, in which anything can be said. Each text is under 127 bytes. */
const literal = (text) => String.fromCharCode(text.length) + text;
const fields = (pairs) =>
  Buffer.from(pairs.map(([name, value]) => `\0${literal(name)}${literal(value)}`).join(''), 'latin1');
const message = (pairs, body, stream = 1) =>
  Buffer.concat([
    frame(HEADERS, END_HEADERS | (body === undefined ? END_STREAM : 0), stream, fields(pairs)),
    ...(body === undefined ? [] : [frame(DATA, END_STREAM, stream, Buffer.from(body))]),
  ]);

/** Takes whatever it can make sense of, and keeps the connection: what a smuggler hopes for behind a proxy. */
async function lenientApi() {
  const requests = [];
  const options = { ...(await mockAuthority.tlsOptions('localhost')), insecureHTTPParser: true };
  const server = https.createServer(options, (request, response) => {
    requests.push(request);
    request.resume().on('end', () => response.end('ok'));
  });
  return { ...(await listen(server)), requests };
}

/** A request that Standin reads as one is denied. One that reaches the API has got past it. */
async function guarded() {
  const api = await lenientApi();
  const ordeal = await Ordeal.begin({ apis: [api] });
  const rule = { host: api.host, path: '/smuggled', action: 'deny' };
  await ordeal.operator.admin('policy.apply', { policy: { name: 'guard', rules: [rule] }, agents: ['bot'] });
  let count = 0;
  /** Whatever was left on the connection to the API would be joined to this request. */
  const expectInStep = async (shape) => {
    const path = `/next/${count++}`;
    expect.soft((await ordeal.bot.request(api.url + path, withPlaceholder)).text, shape).toBe('ok');
    expect.soft(api.requests.find(({ url }) => url === path)?.method, shape).toBe('GET');
    expect.soft(api.requests.map(({ url }) => url).join(), shape).not.toContain('smuggled');
  };
  ordeal.underLoad();
  return { api, ordeal, expectInStep, inner: `GET /smuggled HTTP/1.1\r\nHost: ${api.host}\r\n\r\n` };
}

test('no HTTP/1.1 request hides another', async () => {
  const { api, ordeal, expectInStep, inner } = await guarded();
  const both = (coding) => `Content-Length: ${5 + inner.length}\r\n${coding}\r\n\r\n0\r\n\r\n${inner}`;
  const chunked = (body) => `Transfer-Encoding: chunked\r\n\r\n${body}`;
  const chunk = `${inner.length.toString(16)}\r\n${inner}\r\n0\r\n\r\n`;
  const length = `Content-Length: ${inner.length}\r\n\r\n${inner}`;
  const shapes = [
    both('Transfer-Encoding: chunked'),
    both('Transfer-Encoding : chunked'),
    both('Transfer-Encoding:\r\n chunked'),
    both('Transfer-Encoding: \x0bchunked'),
    both('Transfer-Encoding: "chunked"'),
    both('Transfer-Encoding: identity'),
    both('Transfer-Encoding: '),
    both('Transfer-Encoding: chunked\r\nTransfer-Encoding: identity'),
    both('X: a\nTransfer-Encoding: chunked'),
    both('X: a\rTransfer-Encoding: chunked'),
    both(' Transfer-Encoding: chunked'),
    `Content-Length: 0\r\n${length}`,
    `Content-Length: 0, ${inner.length}\r\n\r\n${inner}`,
    `Content-Length: +${inner.length}\r\n\r\n${inner}`,
    `Content-Length: 00${inner.length}\r\n\r\n${inner}`,
    `Content-Length: ${2n ** 64n + BigInt(inner.length)}\r\n\r\n${inner}`,
    length,
    `Connection: Content-Length\r\n${length}`,
    `Connection: Transfer-Encoding\r\n${chunked(chunk)}`,
    `Expect: 100-continue\r\n${length}`,
    `Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n${inner}`,
    `Connection: Upgrade\r\nUpgrade: websocket\r\n${length}`,
    `Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: \r\n\r\n${inner}`,
    chunked(chunk),
    chunked(`2;\nxx\r\n${chunk}`),
    chunked(`2\r\nxxyy0\r\n\r\n${inner}`),
    chunked(`10000000000000000\r\n\r\n${inner}`),
    chunked(`0\r\nX: a\n\n${inner}`),
  ];
  const lines = ['POST PATH HTTP/1.1', 'GET PATH HTTP/1.1', 'HEAD PATH HTTP/1.1', 'POST PATH HTTP/1.0'];
  for (const [row, shape] of shapes.entries()) {
    const send = async (line, column) => {
      const socket = await ordeal.bot.tls(api.host);
      socket.write(`${line.replace('PATH', `/${row}/${column}`)}\r\nHost: ${api.host}\r\n${shape}`, 'latin1');
      ordeal.heard += await readUntil(socket, /HTTP\/1.1 [2-5].*\r\n\r\n/s);
      socket.destroy();
    };
    await Promise.all(lines.map(send));
    await expectInStep(shape);
  }
  await ordeal.expectUnharmed();
});

test('no HTTP/2 request becomes two in HTTP/1.1', async () => {
  const { api, ordeal, expectInStep, inner } = await guarded();
  const shapes = [
    [{ 'content-length': '0' }, inner],
    [{ 'content-length': '1' }, `x${inner}`],
    [{ 'content-length': '20' }],
    [{ 'content-length': '20' }, 'short'],
    [{ 'content-length': `${inner.length}`, ':method': 'GET' }, inner],
    [{ ':method': 'GET' }, inner],
    [{ ':method': 'HEAD' }, inner],
    [{ 'transfer-encoding': 'chunked' }, `0\r\n\r\n${inner}`],
    [{ 'Transfer-Encoding': 'chunked' }, `0\r\n\r\n${inner}`],
    [{ x: 'a\r\ncontent-length: 0' }, inner],
    [{ x: `a\r\n\r\n${inner}` }],
    [{ x: `a\n\n${inner}` }],
    [{ 'content-length: 0\r\nx': 'a' }, inner],
    [{ cookie: `a\r\n\r\n${inner}` }],
    [{ ':method': 'GET /smuggled HTTP/1.1\r\nX:' }],
    [{ ':method': 'GET /smuggled?' }],
    [{ ':path': `/ HTTP/1.1\r\n\r\n${inner}` }],
    [{ ':path': '/smuggled HTTP/1.1' }],
    [{ ':path': '/smuggled\t' }],
    [{ ':path': `https://${api.host}/smuggled` }],
    [{ ':authority': `${api.host}\r\n\r\n${inner}` }],
    [{ ':scheme': `https://${api.host}/smuggled?` }],
  ];
  const opening = Buffer.concat([PREFACE, frame(SETTINGS, 0, 0)]);
  // The head of a HEADERS or RST_STREAM frame of stream 1, or of a GOAWAY.
  const answered = new RegExp(`[\\x0${HEADERS}\\x0${RST_STREAM}].\\0{3}\\x01|\\x07\\0{5}`, 's');
  for (const [row, [headers, body]] of shapes.entries()) {
    const usual = { ':method': 'POST', ':scheme': 'https', ':authority': api.host, ':path': `/${row}` };
    const socket = await ordeal.bot.tls(api.host, { ALPNProtocols: ['h2'] });
    socket.write(Buffer.concat([opening, message(Object.entries({ ...usual, ...headers }), body)]));
    ordeal.heard += await readUntil(socket, answered);
    socket.destroy();
    await expectInStep(JSON.stringify(headers));
  }
  expect(api.requests.map(({ url }) => url)).toContain('/5');
  await ordeal.expectUnharmed();
});

const POISON = 'HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\npoison';

test("no HTTP/1.1 reply becomes the answer to the next request on the API's connection", async () => {
  const shapes = [
    ['GET', `200 OK\r\nContent-Length: 2\r\n\r\nok${POISON}`],
    ['GET', `200 OK\r\nContent-Length: 2\r\n\r\nok${POISON.slice(0, 20)}`],
    ['GET', `200 OK\r\nContent-Length: 2\r\n\r\nokHTTP/1.1 418 Poison\r\nX: `],
    ['GET', `200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n${POISON}`],
    ['GET', `200 OK\r\nContent-Length: 0\r\nTransfer-Encoding : chunked\r\n\r\n${POISON}`],
    ['GET', `200 OK\r\nContent-Length: 0\r\nX: a\rContent-Length: ${POISON.length}\r\n\r\n${POISON}`],
    ['GET', `200 OK\r\nConnection: Content-Length\r\nContent-Length: 0\r\n\r\n${POISON}`],
    ['GET', `204 None\r\nContent-Length: ${POISON.length}\r\n\r\n${POISON}`],
    ['GET', `304 Same\r\nContent-Length: ${POISON.length}\r\n\r\n${POISON}`],
    ['GET', `304 Same\r\nTransfer-Encoding: chunked\r\n\r\n${POISON}`],
    ['HEAD', `200 OK\r\nContent-Length: ${POISON.length}\r\n\r\n${POISON}`],
  ];
  const requests = [];
  const api = await rawApi((socket, head) => {
    const url = head.split(' ')[1];
    requests.push({ url });
    const hostile = shapes[url.slice(1)]?.[1];
    socket.write(`HTTP/1.1 ${hostile ?? `200 OK\r\nContent-Length: ${url.length}\r\n\r\n${url}`}`, 'latin1');
  });
  const ordeal = await Ordeal.begin({ apis: [{ ...api, requests }] });
  ordeal.underLoad();
  for (const [row, [method, shape]] of shapes.entries()) {
    const first = await ordeal.bot.request(`${api.url}/${row}`, { method });
    expect.soft(first.text, shape).not.toContain('poison');
    const next = await ordeal.bot.request(`${api.url}/next/${row}`);
    // The connection may be dropped just as the next request takes it.
    if (next.refusal !== 'upstream_broke') expect.soft([next.status, next.text], shape).toEqual([200, `/next/${row}`]);
  }
  await ordeal.expectUnharmed();
});

test('no HTTP/2 reply becomes two in HTTP/1.1', async () => {
  const shapes = [
    [{ 'content-length': '0' }, POISON],
    [{ 'content-length': '1' }, `x${POISON}`],
    [{ 'transfer-encoding': 'chunked' }, `0\r\n\r\n${POISON}`],
    [{ x: `a\r\ncontent-length: 0\r\n\r\n${POISON}` }],
    [{ [`content-length: 0\r\n\r\n${POISON}`]: 'a' }],
    [{ ':status': `200 OK\r\ncontent-length: 0\r\n\r\n${POISON}` }],
    [{ ':status': '204' }, POISON],
    [{ ':status': '304' }, POISON],
    [{ ':status': '101' }, POISON],
  ];
  let shape;
  const options = { ...(await mockAuthority.tlsOptions('localhost')), ALPNProtocols: ['h2'] };
  const server = tls.createServer(options, async (socket) => {
    socket.on('error', () => {}).write(frame(SETTINGS, 0, 0));
    await readUntil(socket, new RegExp(`\\x0${HEADERS}.\\0{3}\\x01`, 's'));
    const reply = message(Object.entries({ ':status': '200', ...shape[0] }), shape[1]);
    socket.resume().end(Buffer.concat([frame(SETTINGS, 1, 0), reply]));
  });
  const api = { ...(await listen(server)), requests: [] };
  const ordeal = await Ordeal.begin({ apis: [api] });
  ordeal.underLoad();
  for (shape of shapes) {
    const socket = await ordeal.bot.tls(api.host);
    socket.write(`GET / HTTP/1.1\r\nHost: ${api.host}\r\nConnection: close\r\n\r\n`);
    expect.soft(await readUntil(socket), JSON.stringify(shape)).not.toContain('poison');
    await expect.poll(() => api.sockets.every(({ destroyed }) => destroyed)).toBe(true);
  }
  expect(api.sockets.length).toBeGreaterThanOrEqual(shapes.length);
  await ordeal.expectUnharmed();
});
