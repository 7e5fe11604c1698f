import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { guardedFetch } from '../../src/credentials/guarded-fetch.ts';
import { createDialer } from '../../src/proxy/upstream/create-dialer.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { listen } from '../support/mock-api.ts';

test('a server that switches protocols unasked fails the call, and loses its connection', async () => {
  const { server, url } = await listen(createServer(), '127.0.0.1', 'http');
  const fetch = guardedFetch(createDialer({}, new Redactor(), { ownCas: () => [] }), { allowPrivate: true });
  const failed = expect(fetch(`${url}/`)).rejects.toThrow('another protocol');
  const [socket] = await once(server, 'connection');
  await once(socket, 'data');
  socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n');
  await Promise.all([failed, once(socket, 'close')]);
});
