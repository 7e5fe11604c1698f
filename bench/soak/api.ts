import { readFileSync } from 'node:fs';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { gzipSync } from 'node:zlib';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Certificate } from '../rig/certificates.ts';
import { listenOnLoopback } from '../rig/ports.ts';

export const LARGE_BYTES = 512 * 1024;
const LARGE = Buffer.alloc(LARGE_BYTES, 'a line of a download\n');
const TOOLS = JSON.stringify({ jsonrpc: '2.0', id: 1, result: { tools: [{ name: 'get' }, { name: 'drop' }] } });

export interface Api {
  readonly host: string;
  /** Requests that have arrived, WebSocket handshakes included. */
  seen: number;
}

/** Speaks HTTP/1.1, HTTP/2 and WebSocket, and echoes the key that it is sent. */
export async function startApi({ certFile, keyFile }: Certificate): Promise<Api> {
  const server = createSecureServer({ cert: readFileSync(certFile), key: readFileSync(keyFile), allowHTTP1: true });
  const api = { host: `localhost:${await listenOnLoopback(server)}`, seen: 0 };
  server.on('request', (request, response) => {
    api.seen++;
    request.resume().on('end', () => respond(request, response));
  });
  new WebSocketServer({ server }).on('connection', (peer: WebSocket, { headers }: Http2ServerRequest) => {
    api.seen++;
    peer.on('error', () => {}).on('message', () => peer.send(String(headers.authorization)));
  });
  return api;
}

function respond({ url, headers, socket }: Http2ServerRequest, response: Http2ServerResponse): void {
  const echo = `${headers.authorization}\n`;
  if (url === '/gzip') response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(echo));
  else if (url === '/large') response.end(LARGE);
  else if (url === '/mcp') response.writeHead(200, { 'content-type': 'application/json' }).end(TOOLS);
  else if (url === '/break') response.write('half\n', () => socket.destroy());
  else if (url.startsWith('/events/')) {
    let left = Number(url.slice('/events/'.length));
    const send = () => (left-- > 0 ? response.write(`data: ${echo}\n`) : response.end());
    const timer = setInterval(send, 250);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).on('close', () => clearInterval(timer));
    send();
  } else response.end(echo);
}
