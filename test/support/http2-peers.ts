import { once } from 'node:events';
import http2 from 'node:http2';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { listen, mockAuthority } from './mock-api.ts';

/** An API that speaks only HTTP/2. `respond(stream, headers)` runs as each stream opens. */
export async function http2Api(respond, { secure = true, ...options } = {}) {
  const requests = [];
  const server = secure
    ? http2.createSecureServer({ ...(await mockAuthority.tlsOptions('localhost')), ...options })
    : http2.createServer(options);
  server.on('stream', (stream, headers) => {
    requests.push(headers);
    respond(
      stream.on('error', () => {}),
      headers,
    );
  });
  return { ...(await listen(server)), requests };
}

export function answer(stream, body = 'ok', headers = {}) {
  stream.respond({ ':status': 200, ...headers });
  stream.end(body);
}

/** An HTTP/2 session through a tunnel, offering nothing else. */
export async function http2Client(bot, target, { cleartext = false } = {}) {
  const socket = cleartext ? await bot.connect(target) : await bot.tls(target, { ALPNProtocols: ['h2'] });
  const session = http2.connect(`http${cleartext ? '' : 's'}://${target}`, { createConnection: () => socket });
  onTestFinished(() => session.on('error', () => {}).destroy());
  await once(
    session.on('error', () => {}),
    'remoteSettings',
  );
  const open = (headers = {}, options = {}) => session.request({ ':path': '/', ...headers }, options);
  const request = (headers = {}, body = undefined) => {
    const stream = open({ ':method': body === undefined ? 'GET' : 'POST', ...headers });
    if (body !== undefined) stream.end(body);
    return collect(stream);
  };
  return { session, open, request };
}

/** All that a stream brings, once it has closed. */
export function collect(stream) {
  const reply = { chunks: [] };
  stream.on('response', (headers, flags) => Object.assign(reply, { headers, flags, status: headers[':status'] }));
  stream.on('trailers', (trailers) => (reply.trailers = trailers));
  stream.on('data', (chunk) => reply.chunks.push(chunk)).on('error', () => {});
  return new Promise((resolve) =>
    stream.on('close', () => {
      const bytes = Buffer.concat(reply.chunks);
      resolve({
        ...reply,
        bytes,
        text: bytes.toString(),
        reset: stream.rstCode,
        refusal: reply.headers?.['x-standin-error'],
      });
    }),
  );
}

/** What a client says first. */
export const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');

export function frame(type, flags, stream, payload = Buffer.alloc(0)) {
  const head = Buffer.alloc(9);
  head.writeUIntBE(payload.length, 0, 3);
  head[3] = type;
  head[4] = flags;
  head.writeUInt32BE(stream, 5);
  return Buffer.concat([head, payload]);
}

/** Answers the first stream with a 200, some data and then `last`, in raw frames that no library would write. */
export async function rawHttp2Api(last) {
  const server = tls.createServer(
    { ...(await mockAuthority.tlsOptions('localhost')), ALPNProtocols: ['h2'] },
    (socket) => {
      let seen = Buffer.alloc(0);
      socket.on('error', () => {}).write(frame(4, 0, 0));
      socket.on('data', function read(chunk) {
        seen = Buffer.concat([seen, chunk]);
        for (let at = 24; at + 9 <= seen.length; at += 9 + seen.readUIntBE(at, 3)) {
          if (seen[at + 3] !== 1) continue;
          socket
            .off('data', read)
            .write(
              Buffer.concat([
                frame(4, 1, 0),
                frame(1, 4, 1, Buffer.from([0x88])),
                frame(0, 0, 1, Buffer.from('half\n')),
              ]),
            );
          return setTimeout(() => last(socket), 20);
        }
      });
    },
  );
  return listen(server);
}
