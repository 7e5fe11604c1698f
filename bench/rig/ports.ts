import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Program } from './programs.ts';

/** Gives the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** For programs that cannot be given port 0, or do not say which port they got. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), 'close');
  return port;
}

export async function untilListening(program: Program, port: number): Promise<void> {
  for (const deadline = Date.now() + 30_000; program.pid && Date.now() < deadline; await sleep(50)) {
    const socket = connect(port, '127.0.0.1');
    const connected = await once(socket, 'connect').catch(() => false);
    socket.destroy();
    if (connected) return;
  }
  throw program.failure('did not start listening');
}
