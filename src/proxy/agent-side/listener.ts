import { createServer, type IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { type Entry, formatId } from '../../audit/record.ts';
import { codeOf, type Problem, Refusal, toProblem } from '../../errors.ts';
import { headerValues, withoutHeaders } from '../../inject/request.ts';
import { parseEndpoint } from '../../policy/hosts.ts';
import { Batch } from '../batch.ts';
import type { Call, Tunnel } from '../call.ts';
import type { Surroundings } from '../exchange.ts';
import { identify, tokenDigestIn } from '../identify.ts';
import { WRITE_BUFFER_BYTES } from '../limits.ts';
import type { Pipeline } from '../pipeline.ts';
import { AUDIT_UNAVAILABLE, CONNECTION_ENDING, malformed, renderRefusal } from '../refusals.ts';
import type { CertificateDesk } from './certificate-desk.ts';
import { type Connection, Connections } from './connections.ts';
import { Http1Call } from './http1-call.ts';
import { serveHttp2 } from './http2-call.ts';
import { intercept } from './intercept.ts';
import { rawFields, rawHead } from './raw-reply.ts';

const MAX_CHALLENGES = 3;

const header = ({ rawHeaders }: IncomingMessage, name: string): string => headerValues(rawHeaders, name).join();

const hasBody = (request: IncomingMessage): boolean =>
  header(request, 'transfer-encoding') !== '' || Number(header(request, 'content-length')) > 0;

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
  /** Node accepts one connection a turn. Answered one by one, a burst would go through every later step that way. */
  readonly #openings = new Batch<() => void>(
    (openings) => {
      for (const open of openings) open();
    },
    { lingerFrom: 1 },
  );

  constructor(around: Surroundings, pipeline: Pipeline, certificates: CertificateDesk) {
    const { limits } = around;
    this.#around = around;
    this.#pipeline = pipeline;
    this.#certificates = certificates;
    this.connections = new Connections(limits);
    const options = {
      maxHeaderSize: limits.headerBytes,
      headersTimeout: limits.headerSeconds * 1000,
      connectionsCheckingInterval: 1000,
      // No total deadline. Idle time is measured in `Connections`.
      requestTimeout: 0,
      keepAliveTimeout: 0,
      requireHostHeader: false,
      insecureHTTPParser: false,
      highWaterMark: WRITE_BUFFER_BYTES,
      shouldUpgradeCallback: (request: IncomingMessage) => (hasBody(request) ? this.#declineAndClose(request) : true),
    };
    this.server = createServer(options);
    // Otherwise headers beyond a count are dropped without a word.
    this.server.maxHeadersCount = 0;
    const handle = this.#handle.bind(this);
    const takeOver =
      (next: (request: IncomingMessage, connection: Connection) => void) =>
      (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
        const connection = this.connections.of(request.socket);
        if (socket !== request.socket) return connection.close('CONNECT or Upgrade came with a body.');
        if (connection.calls.length > 0)
          return connection.close('CONNECT or Upgrade came before an earlier request was answered.');
        if (head.length > 0) socket.unshift(head);
        connection.whenWritten(() => next.call(this, request, connection));
      };
    this.server
      .prependListener('connection', (socket) => this.connections.accept(socket))
      .on('request', handle)
      // Or `node:http` would answer an Expect header itself, before the call has been judged.
      .on('checkContinue', handle)
      .on('checkExpectation', handle)
      .on('connect', takeOver(this.#connect))
      .on('upgrade', takeOver(this.#upgrade))
      .on('clientError', (error, socket) => this.#unparsable(error, this.connections.of(socket)));
  }

  #handle(request: IncomingMessage, response: ServerResponse): void {
    const connection = this.connections.of(request.socket);
    const isTooLate = connection.hasHadLastCall;
    const call = new Http1Call(request, response, connection);
    this.#pipeline.handle(call);
    // Its reply may never leave, and the client would send it again. Refused and not ignored, so that a flood stalls.
    if (isTooLate) call.watcher?.refuse(CONNECTION_ENDING);
  }

  /** Any known agent gets its tunnel, whatever the host: clients show a refusal only when it comes from inside. */
  #connect(request: IncomingMessage, connection: Connection): void {
    const endpoint = parseEndpoint(request.url as string);
    const tokenDigest = tokenDigestIn(request.rawHeaders);
    const { agent, refusal } = identify(this.#pipeline.snapshot, tokenDigest, false);
    const refuse = (problem: Problem): void =>
      this.#refuse(connection, { agent: agent?.name ?? connection.agent, method: 'CONNECT', ...endpoint }, problem);

    if (connection.tunnel) return refuse(malformed('CONNECT inside a tunnel'));
    if (!agent) return refuse(refusal as Refusal);
    if (!endpoint) return refuse(malformed('the CONNECT target is not host:port'));
    if (this.#pipeline.snapshot.route(agent, endpoint).policy.tunnel)
      return this.#handleLast(request, connection, 'tunnel');

    const opening = { tokenDigest, agent: agent.name, endpoint };
    const serve = (tunnel: Tunnel, http2: boolean): void => this.#serve(connection, tunnel, http2);
    const context =
      this.connections.claim(connection, agent.name) ?? this.#certificates.contextFor(endpoint.host, agent.name);
    if (context instanceof Refusal) return refuse(context);
    this.connections.startHandshake(connection);
    context.then(
      (secureContext) =>
        this.#openings.add(() => intercept(connection, { opening, secureContext, audit: this.#around.audit, serve })),
      (error: unknown) => refuse(toProblem(error)),
    );
  }

  /**
   * Leaves it to `node:http` to decline an upgrade that has a body, which it would not let us read again. The rest of
   * that read is dropped, so the connection ends: a later reply could be taken for a lost one's.
   */
  #declineAndClose(request: IncomingMessage): false {
    this.connections.of(request.socket).closing = true;
    return false;
  }

  /** `node:http` lets go of the connection for any Upgrade header. Only WebSocket is relayed. */
  #upgrade(request: IncomingMessage, connection: Connection): void {
    const { method, url, httpVersion, rawHeaders } = request;
    if (method === 'GET' && !hasBody(request) && header(request, 'upgrade').toLowerCase() === 'websocket') {
      return this.#handleLast(request, connection, 'websocket');
    }
    // An offer such as `h2c` may be declined, so the request is read again without it.
    const again = `${method} ${url} HTTP/${httpVersion}\r\n${rawFields(withoutHeaders(rawHeaders, ['upgrade']))}`;
    connection.socket.unshift(again, 'latin1');
    setImmediate(() => this.#readHttp1(connection));
  }

  /** A call after which the connection is no longer HTTP, or is closed. */
  #handleLast(request: IncomingMessage, connection: Connection, upgrade: Call['upgrade']): void {
    const response = new ServerResponse(request);
    response.assignSocket(connection.socket);
    this.#pipeline.handle(new Http1Call(request, response, connection, upgrade));
    connection.closeWhenDone();
  }

  #serve(connection: Connection, tunnel: Tunnel, http2: boolean): void {
    connection.tunnel = tunnel;
    connection.deadline = undefined;
    if (http2) serveHttp2(connection, this.#around.limits, (call) => this.#pipeline.handle(call));
    else this.#readHttp1(connection);
  }

  #readHttp1({ socket }: Connection): void {
    if (socket.destroyed) return;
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
