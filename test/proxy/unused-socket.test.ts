import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { expect, test } from 'vitest';
import { asUnused } from '../../src/proxy/upstream/unused-socket.ts';
import { listen } from '../support/mock-api.ts';

test('a new connection carries a request even if its peer has just written to it', async () => {
  const { server, port } = await listen(net.createServer());
  const socket = net.connect(port, '127.0.0.1');
  const [[peer]] = await Promise.all([once(server, 'connection'), once(socket, 'connect')]);
  peer.write('HTTP/1.1 204 No Content\r\n\r\n');
  const request = http.get({ createConnection: () => asUnused(socket) }).on('error', () => {});
  expect(await once(request, 'response')).toMatchObject([{ statusCode: 204 }]);
});
