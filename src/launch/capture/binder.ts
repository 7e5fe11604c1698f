import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import type { Endpoint } from '../../policy/hosts.ts';

/** Opens listening sockets in the network where the agent lives, which may not be this process's own. */
export interface Binder {
  tcp(at: Endpoint): Promise<Server>;
  udp(at: Endpoint): Promise<UdpSocket>;
}

export const LOCAL_BINDER: Binder = {
  async tcp({ host, port }) {
    const server = createServer();
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
    return server;
  },
  async udp({ host, port }) {
    const socket = createSocket(host.includes(':') ? 'udp6' : 'udp4');
    const listening = once(socket, 'listening');
    socket.bind(port, host);
    await listening.catch((error: unknown) => {
      socket.close();
      throw error;
    });
    return socket;
  },
};
