import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { guardedFetch } from '../../src/credentials/guarded-fetch.ts';
import { createDialer } from '../../src/proxy/upstream/create-dialer.ts';
import { Redactor } from '../../src/redact/redactor.ts';

test('a server that switches protocols unasked fails the call, and loses its connection', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const fetch = guardedFetch(createDialer({}, new Redactor(), { ownCas: () => [] }), { allowPrivate: true });
  const failed = expect(fetch(`http://127.0.0.1:${server.address().port}/`)).rejects.toThrow('another protocol');
  const [socket] = await once(server, 'connection');
  await once(socket, 'data');
  socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n');
  await Promise.all([failed, once(socket, 'close')]);
});
