import type { OnReadOpts, Socket } from 'node:net';

/** One TLS record. All sockets share it, since each read is copied out before the next. */
const LANDING = Buffer.alloc(16 * 1024);

/**
 * The `onread` option of a socket that is otherwise used as any other. Left to itself, Node gives each read an
 * ArrayBuffer of its own and a tick, and for a short reply those cost more than a copy into its pool.
 */
export const POOLED_READS: OnReadOpts = {
  buffer: LANDING,
  callback(this: Socket, size) {
    const chunk = Buffer.allocUnsafe(size);
    LANDING.copy(chunk, 0, 0, size);
    const isAwaited = this.readableFlowing && this.readableLength === 0 && this.listenerCount('data') > 0;
    return isAwaited ? this.emit('data', chunk) : this.push(chunk);
  },
};
