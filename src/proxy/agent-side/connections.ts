import type { Http2Session } from 'node:http2';
import type { Socket } from 'node:net';
import type { Refusal } from '../../errors.ts';
import type { Call, Tunnel } from '../call.ts';
import type { Limits } from '../limits.ts';
import { Quota } from '../quota.ts';

const SWEEP_MS = 1000;

/** Whether only the end of the connection may show where the reply ends, so that a cut has to be a reset. */
export const isUnframed = ({ version, upgrade }: Call): boolean =>
  upgrade === 'tunnel' || (version !== '1.1' && version !== '2');

/** One listener for all sockets. Thousands are open at once, so what each keeps adds up. */
export function destroyOnError(this: Socket): void {
  this.destroy();
}

/** One TCP connection from a client, through all its stages: anonymous, handshaking, serving. */
export class Connection {
  readonly source: string;
  /** The calls that have not been answered in full. Not a Set, whose discarded tables keep old calls from the collector. */
  readonly calls: Call[] = [];
  /** The outermost layer: the TCP socket, or TLS over it. */
  socket: Socket;
  tunnel: Tunnel | undefined;
  agent: string | undefined;
  /** When the stage it is in must be over, however busy it looks. */
  deadline: number | undefined;
  reasonClosed = 'The client closed the connection.';
  /** An answer that ends the connection is on its way. */
  refusing = false;
  closing = false;
  challenges = 0;
  bytesSeen = 0;
  activeAt = performance.now();
  /** If it speaks HTTP/2. */
  session: Http2Session | undefined;
  readonly #tcp: Socket;

  constructor(
    socket: Socket,
    readonly all: Connections,
  ) {
    this.socket = this.#tcp = socket;
    this.source = socket.remoteAddress ?? 'unknown';
  }

  /** A request that is pipelined now may never be answered. */
  get hasHadLastCall(): boolean {
    return this.closing && (this.calls.length > 0 || !this.socket.writable);
  }

  close(reason: string): void {
    this.reasonClosed = reason;
    if (this.calls.some(isUnframed)) this.reset();
    else this.socket.destroy();
  }

  /** Runs `next` once earlier replies have left. Until then `node:http` has not finished with the socket. */
  whenWritten(next: () => void): void {
    const { socket } = this;
    if (!socket.writable) return;
    if (socket.writableLength === 0) next();
    else socket.write('', () => setImmediate(() => this.whenWritten(next)));
  }

  reset(): void {
    // A reset fails, and leaves the descriptor open, once a shutdown has begun.
    if (this.socket.writable) this.#tcp.resetAndDestroy();
    else this.socket.destroy();
  }

  /** A call has been answered. */
  done(call: Call): void {
    const index = this.calls.indexOf(call);
    if (index === this.calls.length - 1) this.calls.pop();
    else if (index >= 0) this.calls.splice(index, 1);
    if (this.closing && this.calls.length === 0) this.#finish();
  }

  closeWhenDone(): void {
    this.closing = true;
    if (this.calls.length === 0) this.#finish();
  }

  /** Closes in good order, after what has been written. */
  #finish(): void {
    if (this.session) this.session.close();
    else this.socket.destroySoon();
  }
}

/** Counts connections and owns their timers, which are one sweep a second rather than a timer for each request. */
export class Connections {
  readonly #limits: Limits;
  readonly #quota: Quota;
  readonly #open = new Set<Connection>();
  /** Oldest first. */
  readonly #anonymous = new Set<Connection>();
  readonly #bySocket = new WeakMap<object, Connection>();
  readonly #timer = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  #onEmpty: (() => void) | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#quota = new Quota('connections', limits);
  }

  get count(): number {
    return this.#open.size;
  }

  of(socket: object): Connection {
    return this.#bySocket.get(socket) as Connection;
  }

  accept(socket: Socket): void {
    if (this.#bySocket.has(socket)) return;
    const connection = new Connection(socket, this);
    this.#bySocket.set(socket, connection);
    this.#open.add(connection);
    this.#anonymous.add(connection);
    this.startHandshake(connection);
    socket.on('error', destroyOnError).on('close', () => this.#closed(connection));
    // Closing the oldest, not refusing the newest: silent connections must not lock agents out.
    const [oldest] = this.#anonymous;
    if (oldest && this.#anonymous.size > this.#limits.anonymousConnections) {
      this.#anonymous.delete(oldest);
      oldest.close('Too many connections had shown no token.');
    }
  }

  /** From now on the connection is read and written through `layer`. */
  wrap(connection: Connection, layer: Socket): void {
    connection.socket = layer;
    this.#bySocket.set(layer, connection);
  }

  startHandshake(connection: Connection): void {
    connection.deadline = performance.now() + this.#limits.handshakeSeconds * 1000;
  }

  claim(connection: Connection, agent: string): Refusal | undefined {
    if (connection.agent !== undefined || !this.#open.has(connection)) return undefined;
    const refusal = this.#quota.take(agent);
    if (refusal) return refusal;
    connection.agent = agent;
    connection.deadline = undefined;
    this.#anonymous.delete(connection);
    return undefined;
  }

  /** Closes each connection once its calls are answered. Settles when none is left. */
  drain(): Promise<void> {
    for (const connection of this.#open) {
      if (connection.deadline === undefined || connection.calls.length > 0) connection.closeWhenDone();
      else connection.socket.destroy();
    }
    return new Promise<void>((resolve) => {
      this.#onEmpty = resolve;
      if (this.#open.size === 0) resolve();
    }).then(() => clearInterval(this.#timer));
  }

  calls(): Call[] {
    return [...this.#open].flatMap(({ calls }) => calls);
  }

  closeAll(reason: string): void {
    for (const connection of this.#open) connection.close(reason);
  }

  #closed(connection: Connection): void {
    this.#open.delete(connection);
    this.#anonymous.delete(connection);
    if (connection.agent !== undefined) this.#quota.release(connection.agent);
    for (const call of [...connection.calls]) call.watcher?.onGone(connection.reasonClosed);
    if (this.#open.size === 0) this.#onEmpty?.();
  }

  #sweep(): void {
    const now = performance.now();
    const { halfCloseSeconds, idleStreamSeconds, idleConnectionSeconds } = this.#limits;
    for (const connection of this.#open) {
      const { socket, calls, deadline } = connection;
      const bytes = socket.bytesRead + socket.bytesWritten - socket.writableLength;
      if (bytes !== connection.bytesSeen) connection.activeAt = now;
      connection.bytesSeen = bytes;
      const halfClosed = socket.readableEnded || socket.writableEnded;
      const idleSeconds = halfClosed ? halfCloseSeconds : calls.length > 0 ? idleStreamSeconds : idleConnectionSeconds;
      if (deadline !== undefined && now > deadline) connection.close('The handshake took too long.');
      else if (now - connection.activeAt > idleSeconds * 1000) connection.close(`Nothing moved for ${idleSeconds} s.`);
    }
  }
}
