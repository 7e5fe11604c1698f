import type { Socket } from 'node:net';
import { ignoreError } from '../../errors.ts';

/** How long an address has before the next is tried beside it (RFC 8305). */
const HEAD_START_MS = 250;

/**
 * The first of these addresses to answer. Node's own `autoSelectFamily` gives an address up when it moves on, which
 * fails on slow links.
 */
export function connectAny<Made extends Socket>(
  addresses: readonly string[],
  connect: (address: string) => Made,
  signal: AbortSignal,
): Promise<Made> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const untried = [...addresses];
    const attempts = new Set<Socket>();
    let timer: NodeJS.Timeout | undefined;
    const stop = (): void => {
      clearTimeout(timer);
      for (const attempt of attempts) attempt.destroy();
    };
    const tryNext = (): void => {
      clearTimeout(timer);
      const address = untried.shift();
      if (address === undefined) return;
      const socket = connect(address);
      attempts.add(socket);
      const failed = (error: Error): void => {
        if (!attempts.delete(socket)) return;
        if (attempts.size === 0 && untried.length === 0) reject(error);
        else tryNext();
      };
      socket.on('error', failed).once('connect', () => {
        attempts.delete(socket);
        stop();
        resolve(socket.setNoDelay().setKeepAlive(true, 60_000).off('error', failed).on('error', ignoreError));
      });
      if (untried.length > 0) timer = setTimeout(tryNext, HEAD_START_MS);
    };
    signal.addEventListener('abort', () => {
      stop();
      reject(signal.reason);
    });
    tryNext();
  });
}
