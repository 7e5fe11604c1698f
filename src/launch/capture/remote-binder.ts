import type { ChildProcess } from 'node:child_process';
import type { Endpoint } from '../../policy/hosts.ts';
import type { Binder } from './binder.ts';

export interface BindRequest {
  readonly id: number;
  readonly kind: keyof Binder;
  readonly at: Endpoint;
}

export interface BindReply {
  readonly id: number;
  readonly error?: string;
}

/**
 * Gets sockets from `binder-main`, over a child's IPC channel. A socket stays in the network where it was opened, so
 * this process can accept inside the sandbox and dial outside it, and the sandbox needs no way out of its own.
 */
export function remoteBinder(child: ChildProcess): Binder {
  const waiting = new Map<number, (error: string | undefined, socket?: unknown) => void>();
  let asked = 0;
  child.on('message', ({ id, error }: BindReply, socket) => {
    waiting.get(id)?.(error, socket);
    waiting.delete(id);
  });
  child.once('disconnect', () => {
    for (const settle of waiting.values()) settle('the sandbox has closed');
  });
  const ask = <Bound>(kind: keyof Binder, at: Endpoint): Promise<Bound> =>
    new Promise((resolve, reject) => {
      const id = asked++;
      waiting.set(id, (error, socket) => (socket ? resolve(socket as Bound) : reject(new Error(error))));
      child.send({ id, kind, at } satisfies BindRequest, (error) => error && reject(error));
    });
  return { tcp: (at) => ask('tcp', at), udp: (at) => ask('udp', at) };
}
