import type { Http2Session } from 'node:http2';
import type { Socket } from 'node:net';
import type { Limits } from './limits.ts';

/** An empty SETTINGS frame and its acknowledgement. */
const PROBE_BYTES = 18;

/** A session works on the socket's handle, so the socket itself knows neither of these. */
interface Handle {
  readonly writeQueueSize: number;
  getpeername?(into: object): number;
}

/**
 * Ends a session that has died unnoticed. Node says nothing, and never reads the socket again, when a write meets
 * a reset, or when nghttp2 gives up after an invalid frame. So a session that falls silent is asked, once, to write an
 * empty SETTINGS frame, and one that does not is dead. The peer need not answer, or even read.
 */
export function watchSession(session: Http2Session, socket: Socket, { halfCloseSeconds }: Limits): void {
  let bytesBefore = 0;
  let bytesWhenAsked = Number.NEGATIVE_INFINITY;
  const end = (cause: string): void => {
    session.destroy(new Error(cause));
    socket.destroy();
  };
  const check = (): void => {
    const handle = (socket as { _handle?: Handle })._handle;
    const bytes = socket.bytesRead + socket.bytesWritten;
    const silent = bytes === bytesBefore;
    bytesBefore = bytes;
    if (!silent || !handle) return;
    if (handle.getpeername?.({})) return end('the connection was reset');
    if (session.destroyed || handle.writeQueueSize > 0) return;
    if (bytes === bytesWhenAsked) end('it broke the rules of HTTP/2');
    else if (bytes > bytesWhenAsked + PROBE_BYTES) {
      bytesWhenAsked = bytes;
      session.settings({});
    }
  };
  const timer = setInterval(check, (halfCloseSeconds * 1000) / 3).unref();
  socket.once('close', () => clearInterval(timer));
}
