import { once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { expect, test } from 'vitest';
import { alpnOffer } from '../../src/tls/alpn.ts';
import { listen, mockAuthority } from '../support/mock-api.ts';

test.each([
  [[], false],
  [['http/1.1'], 'http/1.1'],
  [['http/1.1', 'h2'], 'h2'],
])('an offer of %j agrees on %s', async (offer, agreed) => {
  const options = { ...(await mockAuthority.tlsOptions('localhost')), ALPNProtocols: alpnOffer(['h2', 'http/1.1']) };
  const { port } = await listen(createServer(options, (peer) => peer.on('error', () => {})));
  const way = { host: '127.0.0.1', port, servername: 'localhost', ca: mockAuthority.ca };
  const socket = connect({ ...way, ALPNProtocols: alpnOffer(offer) });
  await once(socket, 'secureConnect');
  socket.destroy();
  expect(socket.alpnProtocol).toBe(agreed);
});
