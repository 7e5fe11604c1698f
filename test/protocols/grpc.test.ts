import { once } from 'node:events';
import { constants } from 'node:http2';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MessageFrames } from '../../src/proxy/reply/grpc.ts';
import { collect, http2Api, http2Client } from '../support/http2-peers.ts';
import { startStandin } from '../support/standin.ts';

const GRPC = { 'content-type': 'application/grpc' };
const CALL = {
  ':method': 'POST',
  ':path': '/acme.Api/Call',
  te: 'trailers',
  authorization: 'Bearer placeholder',
  ...GRPC,
};

function message(payload, compressed = false) {
  const bytes = compressed ? gzipSync(payload) : Buffer.from(payload);
  const prefix = Buffer.from([compressed ? 1 : 0, 0, 0, 0, 0]);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}

function begin(stream, headers = {}, trailers = {}) {
  stream.respond({ ':status': 200, ...GRPC, ...headers }, { waitForTrailers: true });
  return stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0', ...trailers }));
}

async function through(respond, options = {}) {
  const api = await http2Api(respond);
  const { key, bot } = await (await startStandin(options)).connect(api);
  return { api, key, stars: '*'.repeat(key.length), client: await http2Client(bot, api.host) };
}

test('a unary call keeps its trailers, and an echo in a message or a status is scrubbed', async () => {
  const { api, client, key, stars } = await through((stream, { authorization }) =>
    begin(stream, {}, { 'grpc-message': encodeURIComponent(authorization) }).end(message(authorization)),
  );
  const reply = await client.request(CALL, message('hi'));
  expect(api.requests[0]).toMatchObject({ authorization: `Bearer ${key}`, te: 'trailers' });
  expect(reply.bytes).toEqual(message(`Bearer ${stars}`));
  expect(reply.trailers).toMatchObject({ 'grpc-status': '0', 'grpc-message': `Bearer%20${stars}` });
});

test('an error with no messages stays one frame', async () => {
  const { client } = await through((stream) =>
    stream.respond({ ':status': 200, ...GRPC, 'grpc-status': '5' }, { endStream: true }),
  );
  const reply = await client.request(CALL, message('hi'));
  expect(reply.headers['grpc-status']).toBe('5');
  expect(reply.flags & constants.NGHTTP2_FLAG_END_STREAM).toBeTruthy();
});

test('in a two-way stream, a message that ends in token characters is not held back', async () => {
  const { client } = await through((stream) => stream.pipe(begin(stream)));
  const stream = client.open(CALL);
  for (const text of ['first', 'second']) {
    stream.write(message(text));
    expect((await once(stream, 'data'))[0]).toEqual(message(text));
  }
  expect((await collect(stream.end())).trailers).toMatchObject({ 'grpc-status': '0' });
});

test('compressed messages arrive plain and scrubbed, however they are cut', async () => {
  const filler = 'x '.repeat(100_000);
  const { api, client, stars } = await through(async (stream, { authorization }) => {
    const all = Buffer.concat([
      message(authorization, true),
      message('plain'),
      message(''),
      message(filler, true),
      message(filler, true),
    ]);
    begin(stream, { 'grpc-encoding': 'gzip' });
    for (let at = 0; at < 120; at += 3) await new Promise((written) => stream.write(all.subarray(at, at + 3), written));
    stream.end(all.subarray(120));
  });
  const reply = await client.request({ ...CALL, 'grpc-accept-encoding': 'snappy,gzip,zstd' }, message('hi'));
  expect(api.requests[0]['grpc-accept-encoding']).toBe('gzip');
  expect(
    reply.bytes.equals(Buffer.concat([`Bearer ${stars}`, 'plain', '', filler, filler].map((text) => message(text)))),
  ).toBe(true);
  expect(reply.trailers).toMatchObject({ 'grpc-status': '0' });
});

test.each([
  ['an encoding that cannot be decoded', { 'grpc-encoding': 'snappy' }, (key) => message(key, true)],
  ['compression that was not announced', {}, (key) => message(key, true)],
  ['a message that expands past the limit', { 'grpc-encoding': 'gzip' }, () => message(Buffer.alloc(2_000_000), true)],
])('%s is withheld', async (_, headers, reply) => {
  const respond = (stream, { authorization }) => begin(stream, headers).end(reply(authorization));
  const { client } = await through(respond, { limits: { messageBytes: 1_000_000 } });
  const { bytes, trailers, refusal, reset } = await client.request(CALL, message('hi'));
  expect({ bytes, trailers }).toEqual({ bytes: Buffer.alloc(0), trailers: undefined });
  expect(refusal ?? reset).toBeOneOf(['undecodable_reply', 'limit_reached', constants.NGHTTP2_INTERNAL_ERROR]);
});

test('gRPC-Web in base64 is offered no compression, and is withheld if it has any', async () => {
  const type = { 'content-type': 'application/grpc-web-text' };
  const { api, client } = await through((stream, { authorization }) =>
    begin(stream, { ...type, 'grpc-encoding': 'gzip' }).end(message(authorization, true).toString('base64')),
  );
  const reply = await client.request({ ...CALL, ...type, 'grpc-accept-encoding': 'gzip' }, '');
  expect(reply.refusal).toBe('undecodable_reply');
  expect(api.requests[0]['grpc-accept-encoding']).toBe('identity');
});

test('an inflated message counts as memory until it is passed on', async () => {
  const reply = (megabytes) => message(Buffer.alloc(megabytes * 1_000_000, '\n'), true);
  const respond = (stream, headers) =>
    begin(stream, { 'grpc-encoding': 'gzip' }).end(headers.large ? reply(3) : Buffer.concat(Array(3).fill(reply(1))));
  const { client } = await through(respond, { limits: { memoryBytesPerAgent: 2_000_000 } });
  expect((await client.request(CALL, message('hi'))).bytes.length).toBe(3_000_015);
  expect((await client.request({ ...CALL, large: 'yes' }, message('hi'))).bytes.length).toBe(0);
});

test('a refusal comes as a gRPC status with the reason', async () => {
  const { client } = await through((stream) => begin(stream).end());
  const { headers } = await client.request({ ...CALL, authorization: 'Bearer somebody-elses' }, message('hi'));
  expect(headers).toMatchObject({ 'x-standin-error': 'foreign_credential', 'grpc-status': '7' });
  expect(headers['grpc-message']).toMatch(/^foreign_credential: The request carries/);
});

test('the ends of messages are found wherever the chunks are cut', async () => {
  const property = fc.property(
    fc.array(fc.uint8Array({ maxLength: 20 })),
    fc.integer({ min: 1, max: 30 }),
    (payloads, size) => {
      const all = Buffer.concat(payloads.map((payload) => message(payload)));
      const ends = payloads.map((_, index) =>
        payloads.slice(0, index + 1).reduce((sum, { length }) => sum + 5 + length, 0),
      );
      const frames = new MessageFrames();
      for (let at = 0; at < all.length; at += size) {
        const last = ends.findLast((end) => end > at && end <= at + size) ?? at;
        expect(frames.finishedIn(all.subarray(at, at + size))).toBe(last - at);
      }
    },
  );
  await fc.assert(property, { seed: 1 });
});
