import { type SecureContext, TLSSocket } from 'node:tls';
import type { Audit } from '../../audit/audit.ts';
import { codeOf, Refusal } from '../../errors.ts';
import { parseEndpoint } from '../../policy/hosts.ts';
import { alpnOffer } from '../../tls/alpn.ts';
import type { Tunnel } from '../call.ts';
import { WRITE_BUFFER_BYTES } from '../limits.ts';
import { type Connection, destroyOnError } from './connections.ts';

const TLS_HANDSHAKE_RECORD = 0x16;
const HTTP2_PREFACE = 'PRI ';
const PROTOCOLS = alpnOffer(['h2', 'http/1.1']);

export interface Interception {
  readonly opening: Pick<Tunnel, 'tokenDigest' | 'agent' | 'endpoint'>;
  readonly secureContext: SecureContext;
  readonly audit: Audit;
  /** Called once the connection's socket gives the tunnel's plain bytes. */
  serve(tunnel: Tunnel, http2: boolean): void;
}

/** Accepts a CONNECT. The first bytes say what the client speaks inside: undici tunnels `http://` URLs too. */
export function intercept(connection: Connection, interception: Interception): void {
  const { socket } = connection;
  const hungUp = (): void => void socket.destroy();
  if (socket.readableEnded) return hungUp();
  socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
  socket.once('end', hungUp).once('data', (first: Buffer) => {
    socket.off('end', hungUp).pause().unshift(first);
    if (first[0] === TLS_HANDSHAKE_RECORD) return acceptTls(connection, interception);
    const http2 = first.toString('latin1', 0, HTTP2_PREFACE.length) === HTTP2_PREFACE;
    interception.serve(tunnelOf(interception.opening, false, true), http2);
  });
  socket.resume();
}

function acceptTls(connection: Connection, { opening, secureContext, audit, serve }: Interception): void {
  const options = {
    isServer: true,
    secureContext,
    ALPNProtocols: PROTOCOLS,
    highWaterMark: WRITE_BUFFER_BYTES,
  };
  const socket = new TLSSocket(connection.socket, options);
  const { agent, endpoint } = opening;
  connection.all.wrap(connection, socket);
  let cause = 'the client hung up';
  const failed = (): void => {
    const entry = { kind: 'request', agent, source: connection.source, method: 'CONNECT', ...endpoint } as const;
    audit.refuse(entry, handshakeFailed(agent, cause), () => {});
  };
  const noteCause = (error: Error): void => {
    cause = codeOf(error) ?? cause;
  };
  socket.on('close', failed).on('error', noteCause).on('error', destroyOnError);
  socket.once('secure', () => {
    socket.off('close', failed).off('error', noteCause);
    const name = socket.servername;
    const nameAgrees = !name || name === endpoint.host || parseEndpoint(name, 443)?.host === endpoint.host;
    serve(tunnelOf(opening, true, nameAgrees), socket.alpnProtocol === 'h2');
  });
}

/** Spelled out, because V8 gives each object that is spread and then added to a hidden class of its own. */
function tunnelOf(
  { tokenDigest, agent, endpoint }: Interception['opening'],
  secure: boolean,
  nameAgrees: boolean,
): Tunnel {
  return { tokenDigest, agent, endpoint, secure, nameAgrees };
}

function handshakeFailed(agent: string, cause: string): Refusal {
  return new Refusal(
    400,
    'tls_handshake_failed',
    `The TLS handshake with the agent failed (${cause}). It may not trust Standin's CA.`,
    `Start the agent with the variables from: standin env --agent ${agent}`,
  );
}
