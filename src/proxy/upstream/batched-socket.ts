import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { Batch } from '../batch.ts';

/** Chunks above 128 KiB cost the collector far more, once they are text. */
const READ_AHEAD_BYTES = 64 * 1024;

export interface SocketWatcher {
  /** Bytes are about to be announced. They can be read and given back. */
  beforeReading(): void;
  /** At once, though the announcement may still wait behind unread bytes. */
  onSocketClosed(): void;
}

/**
 * The part of a socket that undici's HTTP/1.1 client uses. What arrives is announced once the event loop has read
 * all its sockets (see `Batch`), and can be looked at first.
 */
export class BatchedSocket extends EventEmitter {
  readonly #socket: Socket;
  readonly #watcher: SocketWatcher;
  readonly #chunks: Buffer[] = [];
  #waitingBytes = 0;
  #announcing = false;
  /** `end`, `error` and `close` wait their turn behind the bytes that came before them. */
  readonly #endings: [event: string, error: Error | undefined][] = [];
  destroyed = false;
  /** The error that was announced, not one that still waits behind unread bytes. */
  errored: Error | undefined;

  constructor(socket: Socket, watcher: SocketWatcher) {
    super();
    this.#socket = socket;
    this.#watcher = watcher;
    socket.on('drain', () => this.emit('drain')).on('data', this.#collect);
    socket.on('end', () => this.#ended('end')).on('error', (error) => this.#ended('error', error));
    socket.on('close', () => this.#ended('close'));
  }

  #ended(event: string, error?: Error): void {
    if (event === 'close') this.#watcher.onSocketClosed();
    this.#endings.push([event, error]);
    // At once if possible, so that no request is written to a connection that is known to have ended.
    this.#deliverEndings();
  }

  readonly #collect = (chunk: Buffer): void => {
    this.#chunks.push(chunk);
    this.#waitingBytes += chunk.length;
    if (this.#waitingBytes > READ_AHEAD_BYTES) this.#socket.pause();
    this.#announce();
  };

  /** All that waits, at once: undici asks again from inside its parser, which must then be given nothing. */
  read(): Buffer | null {
    const chunk = this.#chunks.length > 1 ? Buffer.concat(this.#chunks.splice(0)) : this.#chunks.pop();
    // Only once all is taken: a parser that pauses gives most of a chunk back.
    if (!chunk && this.#socket.isPaused()) this.#socket.resume();
    this.#waitingBytes = 0;
    if (!chunk && this.#endings.length > 0) this.#announce();
    return chunk ?? null;
  }

  /** Leaves the socket to another reader, and gives what was read ahead. */
  detach(): Buffer {
    this.#socket.off('data', this.#collect).pause();
    return Buffer.concat(this.#chunks.splice(0));
  }

  unshift(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.#chunks.unshift(chunk);
    this.#waitingBytes += chunk.length;
  }

  write(data: Buffer | string, encoding?: BufferEncoding): boolean {
    return this.#socket.write(data, encoding);
  }

  cork(): void {
    this.#socket.cork();
  }

  uncork(): void {
    this.#socket.uncork();
  }

  destroy(error?: Error): void {
    if (this.destroyed) return;
    this.destroyed = true;
    this.#chunks.length = 0;
    if (error) this.#endings.unshift(['error', error]);
    this.#socket.destroy();
    this.#announce();
  }

  /** undici tells a stream by this method, and only destroys what it takes for one. */
  pipe(): never {
    throw new Error('a BatchedSocket cannot be piped');
  }

  #announce(): void {
    if (!this.#announcing) BatchedSocket.#arrivals.add(this);
    this.#announcing = true;
  }

  static readonly #arrivals = new Batch<BatchedSocket>(
    (sockets) => {
      for (const socket of sockets) socket.#deliver();
    },
    { lingerFrom: 2 },
  );

  #deliver(): void {
    this.#announcing = false;
    if (this.#chunks.length > 0) {
      this.#watcher.beforeReading();
      this.emit('readable');
    }
    this.#deliverEndings();
  }

  #deliverEndings(): void {
    while (this.#chunks.length === 0 && this.#endings.length > 0) {
      const [event, error] = this.#endings.shift() as [string, Error | undefined];
      if (event !== 'end') this.destroyed = true;
      if (event === 'error') this.errored = error;
      if (this.listenerCount(event) > 0) this.emit(event, error);
    }
  }
}
