import http2 from 'node:http2';
import { gzipSync } from 'node:zlib';
import { listen, mockAuthority } from '../../support/mock-api.ts';

/** What every mock says back, so that a client that could see the key would print it. */
export const echoOf = (key) => `saw [${key}]`;

/** Notes the keys that a mock is sent. `note` takes a header's value and gives the echo. */
export function keyLog() {
  const keys = [];
  const note = (header = '') => {
    keys.push(header.replace(/^Bearer /, ''));
    return echoOf(keys.at(-1));
  };
  return { keys, note };
}

/** Like most real APIs, it lets the client choose between HTTP/2 and HTTP/1.1. */
export async function httpsApi(name, respond) {
  const options = { ...(await mockAuthority.tlsOptions(name)), allowHTTP1: true };
  return listen(http2.createSecureServer(options, respond), name);
}

/** Echoes the key in a header and in the body, which it compresses for a client that accepts that. */
export async function echoApi({ name }) {
  const { keys, note } = keyLog();
  const api = await httpsApi(name, ({ headers, httpVersion }, response) => {
    const echo = note(headers.authorization);
    const body = `${echo} over HTTP/${httpVersion}\n`;
    const gzip = /gzip/.test(headers['accept-encoding']);
    response.writeHead(200, {
      'X-Echo': echo,
      'Content-Type': 'text/plain',
      ...(gzip && { 'Content-Encoding': 'gzip' }),
    });
    response.end(gzip ? gzipSync(body) : body);
  });
  return { ...api, keys };
}
