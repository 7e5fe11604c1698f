import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { asUnused } from '../../src/proxy/upstream/unused-socket.ts';
import { basic } from './fixtures.ts';

/** Everything that arrives on a socket until `until` matches it or the socket closes. */
export function readUntil(socket, until = /$^/) {
  return new Promise((resolve) => {
    let text = '';
    const finish = () => {
      socket.off('data', collect).off('close', finish).pause();
      resolve(text);
    };
    const collect = (chunk) => {
      text += chunk.toString('latin1');
      if (until.test(text)) finish();
    };
    if (socket.destroyed) return resolve(text);
    socket.on('data', collect).on('close', finish).resume();
  });
}

/** A client that holds only what `standin env` gives out. Paths and headers go out exactly as written. */
export class TestAgent {
  constructor({ agent, token, proxyUrl, caCertificate }) {
    this.name = agent;
    this.token = token;
    this.ca = caCertificate;
    this.port = Number(new URL(proxyUrl).port);
    this.authorization = basic(agent, token);
  }

  /** A bare connection to the proxy's port. */
  async socket(options = {}) {
    const socket = net.connect({ port: this.port, host: '127.0.0.1', ...options }).on('error', () => {});
    onTestFinished(() => void socket.destroy());
    await once(socket, 'connect');
    return socket;
  }

  /** A tunnel to `host:port`, with nothing said in it yet. */
  async connect(target, options = {}) {
    const socket = await this.socket(options);
    socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: ${this.authorization}\r\n\r\n`);
    const head = await readUntil(socket, /\r\n\r\n/);
    if (!head.startsWith('HTTP/1.1 200')) throw new Error(head);
    return socket;
  }

  /** A tunnel with TLS in it, verified against Standin's CA. */
  async tls(target, options = {}) {
    const host = target.replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
    const servername = net.isIP(host) ? undefined : host;
    const socket = tls.connect({ socket: await this.connect(target), host, servername, ca: this.ca, ...options });
    await once(socket, 'secureConnect');
    return asUnused(socket).on('error', () => {});
  }

  /** One kept-alive tunnel. It is never reopened, so a test that uses it twice really uses it twice. */
  async tunnel(target, options = {}) {
    const socket = options.cleartext ? await this.connect(target) : await this.tls(target, options);
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    agent.createConnection = () => socket.resume();
    /** The `ClientRequest`, not yet ended. */
    const start = (path, { method = 'GET', headers = {} } = {}) =>
      http.request({ agent, method, path, headers: Array.isArray(headers) ? headers : { Host: target, ...headers } });
    /** The reply as a stream. */
    const open = async (path, init = {}) => (await once(start(path, init).end(init.body), 'response'))[0];
    const request = async (path, init) => readReply(await open(path, init));
    return { socket, start, open, request };
  }

  /** One request on a tunnel of its own. */
  async request(url, init) {
    const { tunnel, path } = await this.#tunnelFor(url);
    return tunnel.request(path, init).finally(() => tunnel.socket.destroy());
  }

  async open(url, init) {
    const { tunnel, path } = await this.#tunnelFor(url);
    return tunnel.open(path, init);
  }

  async #tunnelFor(url) {
    const [, secure, host, path] = /^http(s?):\/\/([^/]+)(.*)$/.exec(url);
    const target = /:\d+$/.test(host) ? host : `${host}:${secure ? 443 : 80}`;
    return { tunnel: await this.tunnel(target, { cleartext: !secure }), path: path || '/' };
  }
}

export async function readReply(response) {
  const bytes = await buffer(response);
  const { statusCode: status, statusMessage, headers, rawHeaders, trailers } = response;
  const text = bytes.toString();
  return { status, statusMessage, headers, rawHeaders, trailers, bytes, text, refusal: headers['x-standin-error'] };
}

export const withPlaceholder = { headers: { Authorization: 'Bearer placeholder' } };

export const post = (body, headers = {}) => ({
  method: 'POST',
  headers: { Authorization: 'Bearer placeholder', 'Content-Type': 'application/json', ...headers },
  body,
});
