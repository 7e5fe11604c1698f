import type { Socket } from 'node:net';

/**
 * Readies a new connection for `node:http`'s client, which hangs up on one that has bytes waiting. That guards a pool
 * against what an earlier reply left. Here there was none, and the bytes are TLS session tickets, due at any moment.
 */
export function asUnused<Kind extends Socket>(socket: Kind): Kind {
  const { _handle: handle } = socket as { _handle?: { hasPendingRead?(): boolean } };
  if (handle) handle.hasPendingRead = () => false;
  return socket;
}
