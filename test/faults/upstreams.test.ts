import { readdirSync, readFileSync } from 'node:fs';
import { constants, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { rawApi } from '../support/mock-api.ts';
import { countBytes, MiB, pump } from '../support/streams.ts';
import { Ordeal } from './ordeal.ts';

const ok = (headers = '') => `HTTP/1.1 200 OK\r\n${headers}\r\n`;
const typed = (type, more = '') => ok(`Content-Type: ${type}\r\n${more}`);
const CHUNKED = ok('Transfer-Encoding: chunked\r\n');

/** An API that answers `/NAME/...` with `behaviours[NAME](socket, key)`. */
async function misbehaving(behaviours, flags) {
  const requests = [];
  const api = await rawApi((socket, head) => {
    const url = head.split(' ')[1];
    requests.push({ url });
    behaviours[url.split('/')[1]](socket, /Bearer (\S+)/.exec(head)[1]);
  });
  const ordeal = await Ordeal.begin({ apis: [{ ...api, requests }], flags });
  ordeal.underLoad();
  return { api, ordeal };
}

const endless = (start, unit) => (socket) => {
  socket.write(start, 'latin1');
  const block = Buffer.isBuffer(unit) ? unit : Buffer.from(unit.repeat(65_536 / unit.length), 'latin1');
  pump(socket, block, Number.POSITIVE_INFINITY);
};

const listOf = (count) => (socket) => {
  socket.write(typed('application/json', 'Content-Encoding: gzip\r\n'));
  socket.end(gzipSync(`{"result":{"tools":[${'{},'.repeat(count)}{}]}}`));
};

test('APIs that hang or reset, with the key half echoed, cost only their own calls and leave nothing open', async () => {
  const starts = {
    nothing: () => '',
    head: (key) => `HTTP/1.1 200 OK\r\nX-Echo: ${key}`,
    body: (key) => `${ok('Content-Length: 999\r\n')}${key}\n${key.slice(0, -1)}`,
    chunk: (key) => `${CHUNKED}ff\r\n${key.slice(0, -1)}`,
    trailer: (key) => `${CHUNKED}0\r\nX-Echo: ${key}`,
    gzip: (key) =>
      ok('Content-Encoding: gzip\r\n') + gzipSync(key, { finishFlush: constants.Z_SYNC_FLUSH }).toString('latin1'),
  };
  const reset = ({ remotePort }) => api.sockets.find((tcp) => tcp.remotePort === remotePort)?.resetAndDestroy();
  const behaviours = Object.fromEntries(
    Object.entries(starts).flatMap(([name, start]) => [
      [`hang-in-${name}`, (socket, key) => socket.write(start(key), 'latin1')],
      [`reset-in-${name}`, (socket, key) => socket.write(start(key), 'latin1', () => reset(socket))],
    ]),
  );
  const { api, ordeal } = await misbehaving(behaviours, ['--limit', 'idleStreamSeconds=3']);
  const descriptors = () => readdirSync(`/proc/${ordeal.server.pid}/fd`).length;
  await ordeal.served(20);
  const before = descriptors();

  const call = async (path) => {
    let text = '';
    const ending = async () => {
      const reply = await ordeal.bot.open(api.url + path, withPlaceholder);
      for await (const chunk of reply) text += chunk;
      return reply.statusCode;
    };
    expect.soft([502, 504, 'broken'], path).toContain(await ending().catch(() => 'broken'));
    expect.soft(text, path).not.toContain(ordeal.key.slice(0, 12));
  };
  await Promise.all(Object.keys(behaviours).flatMap((name) => [1, 2, 3].map((count) => call(`/${name}/${count}`))));
  await expect.poll(() => api.sockets.filter(({ destroyed }) => !destroyed).length).toBe(0);
  await ordeal.expectUnharmed();
  // Those of the calls that were refused in their tunnels stay until the test ends.
  expect(descriptors()).toBeLessThan(before + 30);
  expect(await ordeal.operator.requests({ outcome: 'in_flight' })).toEqual([]);
});

test('replies without end are cut off, and what they held stays within the limits', async () => {
  const zeros = gzipSync(Buffer.alloc(MiB));
  const [json, events] = [typed('application/json'), typed('text/event-stream')];
  const behaviours = {
    head: endless('HTTP/1.1 200 OK\r\n', 'X: a\r\n'),
    trailers: endless(`${CHUNKED}0\r\n`, 'X: a\r\n'),
    gzip: endless(ok('Content-Encoding: gzip, gzip\r\n'), gzipSync(Buffer.concat(Array(64).fill(zeros)))),
    grpc: endless(`${typed('application/grpc', 'Grpc-Encoding: gzip\r\n')}\x01\xff\xff\xff\xff`, 'x'),
    'mcp-list': endless(`${json}{"result":{"tools":[`, '{},'),
    'mcp-line': endless(`${events}data: `, 'x'),
    'mcp-event': endless(events, 'data\n'),
    // These do end, and cost the API next to nothing.
    'mcp-long-list': listOf(2 * MiB),
    'mcp-longer-list': listOf(20 * MiB),
  };
  const { api, ordeal } = await misbehaving(behaviours);
  const rules = [{ host: api.host, path: '/mcp*', tools: ['drop'], action: 'deny' }];
  await ordeal.operator.admin('policy.apply', { policy: { name: 'tools', rules }, agents: ['bot'] });
  const list = { ...withPlaceholder, method: 'POST', body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' };
  for (const name of Object.keys(behaviours)) {
    const ending = async () => {
      const reply = await ordeal.bot.open(`${api.url}/${name}`, list);
      await countBytes(reply);
      return reply.statusCode;
    };
    expect.soft([502, 'broken'], name).toContain(await ending().catch(() => 'broken'));
    const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${ordeal.server.pid}/status`, 'utf8'))[1];
    expect.soft(peak / 1024, `peak MiB after ${name}`).toBeLessThan(512);
  }
  await ordeal.expectUnharmed();
});
