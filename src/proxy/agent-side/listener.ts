import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { type SecureContext, TLSSocket } from 'node:tls';
import { type Entry, formatId } from '../../audit/record.ts';
import { codeOf, type Problem, Refusal, toProblem } from '../../errors.ts';
import { parseEndpoint } from '../../policy/hosts.ts';
import type { Tunnel } from '../call.ts';
import type { Surroundings } from '../exchange.ts';
import { identify, tokenDigestIn } from '../identify.ts';
import type { Pipeline } from '../pipeline.ts';
import { AUDIT_UNAVAILABLE, malformed, renderRefusal } from '../refusals.ts';
import type { CertificateDesk } from './certificate-desk.ts';
import { type Connection, Connections } from './connections.ts';
import { Http1Call } from './http1-call.ts';
import { rawHead } from './raw-reply.ts';

const TLS_HANDSHAKE_RECORD = 0x16;
const MAX_CHALLENGES = 3;
const WRITE_BUFFER_BYTES = 128 * 1024;

type Opening = Pick<Tunnel, 'tokenDigest' | 'agent' | 'endpoint'>;

/**
 * The proxy's port. It turns bytes into calls for the pipeline and decides nothing about them. One `http.Server`
 * reads both the outer connection and what is inside a tunnel, so its header timeout holds for both.
 */
export class Listener {
  readonly server: Server;
  readonly connections: Connections;
  readonly #around: Surroundings;
  readonly #pipeline: Pipeline;
  readonly #certificates: CertificateDesk;

  constructor(around: Surroundings, pipeline: Pipeline, certificates: CertificateDesk) {
    const { limits } = around;
    this.#around = around;
    this.#pipeline = pipeline;
    this.#certificates = certificates;
    this.connections = new Connections(limits);
    this.server = createServer({
      maxHeaderSize: limits.headerBytes,
      headersTimeout: limits.headerSeconds * 1000,
      connectionsCheckingInterval: 1000,
      // No total deadline. Idle time is measured in `Connections`.
      requestTimeout: 0,
      keepAliveTimeout: 0,
      requireHostHeader: false,
      insecureHTTPParser: false,
      highWaterMark: WRITE_BUFFER_BYTES,
    });
    // Otherwise headers beyond a count are dropped without a word.
    this.server.maxHeadersCount = 0;
    const handle = (awaitsContinue: boolean) => (request: IncomingMessage, response: ServerResponse) =>
      pipeline.handle(new Http1Call(request, response, this.connections.of(request.socket), awaitsContinue));
    this.server
      .prependListener('connection', (socket) => this.connections.accept(socket))
      .on('request', handle(false))
      .on('checkContinue', handle(true))
      .on('checkExpectation', handle(false))
      .on('connect', (request, socket, head) => this.#connect(request, this.connections.of(socket), head))
      .on('clientError', (error, socket) => this.#unparsable(error, this.connections.of(socket)));
  }

  /** Any known agent gets its tunnel, whatever the host: clients show a refusal only when it comes from inside. */
  #connect(request: IncomingMessage, connection: Connection, head: Buffer): void {
    const { socket } = connection;
    if (head.length > 0) socket.unshift(head);
    const endpoint = parseEndpoint(request.url as string);
    const tokenDigest = tokenDigestIn(request.rawHeaders);
    const { agent, refusal } = identify(this.#pipeline.snapshot, tokenDigest, false);
    const refuse = (problem: Problem): void =>
      this.#refuse(connection, { agent: agent?.name ?? connection.agent, method: 'CONNECT', ...endpoint }, problem);

    if (connection.calls.length > 0) return connection.close('CONNECT came before an earlier request was answered.');
    if (connection.tunnel) return refuse(malformed('CONNECT inside a tunnel'));
    if (!agent) return refuse(refusal as Refusal);
    if (!endpoint) return refuse(malformed('the CONNECT target is not host:port'));
    const context =
      this.connections.claim(connection, agent.name) ?? this.#certificates.contextFor(endpoint.host, agent.name);
    if (context instanceof Refusal) return refuse(context);
    this.connections.startHandshake(connection);
    context.then(
      (ready) => this.#openTunnel(connection, { tokenDigest, agent: agent.name, endpoint }, ready),
      (error: unknown) => refuse(toProblem(error)),
    );
  }

  /** The first byte says whether the client speaks TLS in the tunnel. undici tunnels `http://` URLs too. */
  #openTunnel(connection: Connection, opening: Opening, context: SecureContext): void {
    const { socket } = connection;
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    socket.once('end', () => connection.tunnel || socket.destroy());
    socket.once('data', (first: Buffer) => {
      socket.pause().unshift(first);
      if (first[0] === TLS_HANDSHAKE_RECORD) this.#acceptTls(connection, opening, context);
      else this.#serve(connection, { ...opening, secure: false, nameAgrees: true });
    });
    socket.resume();
  }

  #acceptTls(connection: Connection, opening: Opening, secureContext: SecureContext): void {
    const options = { isServer: true, secureContext, ALPNProtocols: ['http/1.1'], highWaterMark: WRITE_BUFFER_BYTES };
    const socket = new TLSSocket(connection.socket, options);
    this.connections.wrap(connection, socket);
    let cause = 'the client hung up';
    const failed = (): void => {
      const entry: Entry = {
        kind: 'request',
        agent: opening.agent,
        source: connection.source,
        method: 'CONNECT',
        ...opening.endpoint,
      };
      this.#around.audit.refuse(entry, handshakeFailed(opening.agent, cause), () => {});
    };
    socket.once('close', failed).on('error', (error) => {
      cause = codeOf(error) ?? cause;
      socket.destroy();
    });
    socket.once('secure', () => {
      socket.off('close', failed);
      const name = socket.servername;
      const nameAgrees =
        !name || name === opening.endpoint.host || parseEndpoint(name, 443)?.host === opening.endpoint.host;
      this.#serve(connection, { ...opening, secure: true, nameAgrees });
    });
  }

  #serve(connection: Connection, tunnel: Tunnel): void {
    connection.tunnel = tunnel;
    connection.deadline = undefined;
    this.#readHttp1(connection);
  }

  #readHttp1({ socket }: Connection): void {
    this.server.emit('connection', socket);
    socket.resume();
  }

  #unparsable(error: Error & { reason?: string; bytesParsed?: number }, connection: Connection): void {
    const code = codeOf(error) ?? '';
    const timedOut = code === 'ERR_HTTP_REQUEST_TIMEOUT';
    if (connection.refusing) return;
    if (!(code.startsWith('HPE_') || timedOut) || !connection.socket.writable)
      return connection.close(connection.reasonClosed);
    const problem = timedOut
      ? malformed(`the headers did not arrive within ${this.#around.limits.headerSeconds} s`, 408)
      : malformed(`${error.reason} (${code}) at byte ${error.bytesParsed}`, code === 'HPE_HEADER_OVERFLOW' ? 431 : 400);
    if (connection.calls.length > 0) {
      // The parser has lost its place, so nothing more on this connection can be trusted.
      connection.refusing = true;
      for (const call of [...connection.calls]) call.watcher?.refuse(problem);
      connection.closeWhenDone();
    } else this.#refuse(connection, { agent: connection.agent, ...connection.tunnel?.endpoint }, problem);
  }

  /** Answers where there is no call to answer through. Only a challenge leaves the connection open, for the retry. */
  #refuse(connection: Connection, entry: Omit<Entry, 'kind'>, problem: Problem): void {
    const { audit, redactor } = this.#around;
    connection.refusing = true;
    const id = audit.refuse({ kind: 'request', source: connection.source, ...entry }, problem, (error) => {
      const { socket } = connection;
      const answer = error ? AUDIT_UNAVAILABLE : problem;
      const { headers, body } = renderRefusal(answer, formatId(id), redactor);
      if (!socket.writable) return void socket.destroy();
      if (answer.status === 407 && ++connection.challenges <= MAX_CHALLENGES) {
        connection.refusing = false;
        socket.write(rawHead(407, headers));
        this.#readHttp1(connection);
      } else {
        // Closing over unread input would reset the connection, and the client could lose the answer.
        this.connections.startHandshake(connection);
        socket.resume().write(rawHead(answer.status, [...headers, 'Connection', 'close']));
        socket.end(body);
      }
    });
  }
}

function handshakeFailed(agent: string, cause: string): Refusal {
  return new Refusal(
    400,
    'tls_handshake_failed',
    `The TLS handshake with the agent failed (${cause}). It may not trust Standin's CA.`,
    `Start the agent with the variables from: standin env --agent ${agent}`,
  );
}
