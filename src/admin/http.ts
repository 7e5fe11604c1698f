import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Core } from '../core.ts';
import { invalid, StandinError } from '../errors.ts';
import type { Log } from '../log.ts';
import { digestOf } from '../vault/tokens.ts';
import type { Serving } from './operation.ts';
import { type Answer, failure, perform, UNKNOWN_OPERATION } from './perform.ts';

export interface AdminOptions {
  readonly core: Core;
  readonly log: Log;
  readonly serving: Serving;
  /** What commands on this machine sign in with. */
  readonly localToken: string;
}

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_STRANGERS = 64;

const UNAUTHORIZED = new StandinError(
  401,
  'unauthorized',
  'The request has no valid admin token.',
  'Get one with `standin admin token`, and send it as a Bearer token.',
);

/** The admin API: `POST /admin/<operation>` with a JSON body. A token is needed for all but health and the public CA. */
export function createAdminServer({ core, log, serving, localToken }: AdminOptions): Server {
  const actorOf = (request: IncomingMessage): string | undefined => {
    const digest = digestOf(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
    if (digest === digestOf(localToken)) return 'local';
    const holder = [...core.vault.state.adminToken.values()].find(
      (own) => core.vault.tokenOf('admin', own).digest === digest,
    );
    return holder && `token ${holder.name}`;
  };

  const answer = async (request: IncomingMessage, path: string): Promise<Answer> => {
    const actor = actorOf(request);
    if (actor === undefined) {
      const entry = { kind: 'admin', source: request.socket.remoteAddress, method: request.method, path } as const;
      await new Promise((written) => core.audit.refuse(entry, UNAUTHORIZED, written));
      throw UNAUTHORIZED;
    }
    strangers.delete(request.socket);
    if (request.method !== 'POST' || !path.startsWith('/admin/')) throw UNKNOWN_OPERATION;
    return perform(path.slice('/admin/'.length), await readJson(request), { core, serving, actor });
  };

  const server = createServer(
    { headersTimeout: 10_000, requestTimeout: 60_000, connectionsCheckingInterval: 1000 },
    async (request, response) => {
      const path = request.url?.split('?')[0] ?? '';
      if (request.method === 'GET' && path === '/health')
        return send(response, 200, 'application/json', '{"status":"ok"}');
      if (request.method === 'GET' && path === '/ca.pem')
        return send(response, 200, 'application/x-pem-file', core.caCertificate);
      const { status, json } = await answer(request, path).catch((error: unknown) => failure(error, core));
      log[status >= 500 ? 'error' : 'debug']({ path, status, reply: status >= 500 ? json : undefined }, 'admin call');
      send(response, status, 'application/json', json);
    },
  );

  /** Connections that have shown no token, oldest first. They must not be able to crowd the operator out. */
  const strangers = new Set<IncomingMessage['socket']>();
  return server.on('connection', (socket) => {
    strangers.add(socket.once('close', () => strangers.delete(socket)));
    const [oldest] = strangers;
    if (oldest && strangers.size > MAX_STRANGERS) strangers.delete(oldest.destroy());
  });
}

function send(response: ServerResponse, status: number, type: string, body: string): void {
  if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  response
    .writeHead(status, { 'Content-Type': type, 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' })
    .end(body);
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES)
    throw new StandinError(413, 'body_too_large', `The body is over ${MAX_BODY_BYTES} bytes.`, 'Send less.');
  try {
    return size === 0 ? {} : JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    // The parser's own message quotes the body, which may hold a key.
    throw invalid('invalid_json', 'The body is not valid JSON.', 'Send one JSON object.');
  }
}
