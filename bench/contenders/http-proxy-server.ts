// The obvious way to swap a key in Node: no authentication, policy, audit or scrubbing.
import { createWriteStream, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import httpProxy from 'http-proxy';

export interface Settings {
  certFile: string;
  keyFile: string;
  apiPort: number;
  apiCaFile: string;
  key: string;
  logFile: string;
}

const settings = (await json(process.stdin)) as Settings;
const log = createWriteStream(settings.logFile);

const proxy = httpProxy.createProxyServer({
  target: { protocol: 'https:', host: 'localhost', port: settings.apiPort },
  secure: true,
  agent: new https.Agent({
    keepAlive: true,
    family: 4,
    secureContext: createSecureContext({ ca: readFileSync(settings.apiCaFile) }),
  }),
});
// Without this, Nagle's algorithm stalls the last piece of each upload.
proxy.on('proxyReq', (request) => request.setNoDelay(true));
proxy.on('error', (_error, _request, response) => response.destroy());

function swapKey({ headers }: http.IncomingMessage): void {
  if (headers.authorization === 'Bearer placeholder') headers.authorization = `Bearer ${settings.key}`;
}

const identity = { cert: readFileSync(settings.certFile), key: readFileSync(settings.keyFile) };
const intercepted = https.createServer(identity, (request, response) => {
  swapKey(request);
  response.on('finish', () => {
    log.write(`${Date.now()} ${request.method} ${request.headers.host}${request.url} ${response.statusCode}\n`);
  });
  proxy.web(request, response);
});
intercepted.on('upgrade', (request, socket, head) => {
  socket.on('error', () => socket.destroy());
  swapKey(request);
  proxy.ws(request, socket, head);
});

const front = http.createServer().on('connect', (_request, socket) => {
  socket.on('error', () => socket.destroy());
  socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
  intercepted.emit('connection', socket);
});
front.listen(0, '127.0.0.1', () => console.log(JSON.stringify({ port: (front.address() as AddressInfo).port })));
