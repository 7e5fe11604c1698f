import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { createAuthority, createIssuer } from '../../src/tls/certificates.ts';
import { tempFile } from './fixtures.ts';

/** A CA for mock servers, apart from Standin's own. */
export async function newAuthority() {
  const authority = await createAuthority();
  const issue = await createIssuer(authority);
  return {
    ca: authority.certificate,
    async tlsOptions(name) {
      const { certificate, key } = await issue(name);
      return { cert: certificate, key: key.reveal() };
    },
  };
}

export const mockAuthority = await newAuthority();

export const mockCaFile = () => tempFile('ca.pem', mockAuthority.ca);

/** What an operator adds to a command, for a secret to reach a mock API. */
export const mockFlags = () => ['--allow-private', '--upstream-ca', mockCaFile()];

/** Listens on loopback until the test ends. */
export async function listen(server, name = 'localhost', scheme = 'https') {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { server, sockets, name, port, host: `${name}:${port}`, url: `${scheme}://${name}:${port}` };
}

/**
 * An API that notes each request in `requests`. `respond(request, response, body)` runs once the body has arrived,
 * or at once with `streaming`.
 */
export async function mockApi(
  respond = (_request, response) => response.end('ok'),
  { name = 'localhost', secure = true, streaming = false, authority = mockAuthority, certificateFor = name } = {},
) {
  const requests = [];
  const handle = (request, response) => {
    const { method, url, headers, rawHeaders } = request;
    const seen = { method, url, headers, rawHeaders, body: undefined };
    requests.push(seen);
    if (streaming) return respond(request, response);
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      seen.body = Buffer.concat(chunks).toString();
      respond(request, response, seen.body);
    });
  };
  const options = { maxHeaderSize: 256 * 1024, ...(secure && (await authority.tlsOptions(certificateFor))) };
  const server = (secure ? https : http).createServer(options, handle);
  return { ...(await listen(server, name, secure ? 'https' : 'http')), requests };
}

/** A TLS server that answers each request head with whatever bytes `respond(socket, head)` writes. */
export async function rawApi(respond, { name = 'localhost' } = {}) {
  const heads = [];
  const server = tls.createServer(await mockAuthority.tlsOptions(name), (socket) => {
    socket.on('error', () => {});
    socket.on('data', (chunk) => {
      const head = chunk.toString('latin1');
      if (!/^[A-Z]+ \S+ HTTP\/1\.1\r\n/.test(head)) return;
      heads.push(head);
      respond(socket, head);
    });
  });
  return { ...(await listen(server, name)), heads };
}

export function answerJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
