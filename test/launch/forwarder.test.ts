import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import dns from 'dns-packet';
import { expect, onTestFinished, test } from 'vitest';
import { LOCAL_BINDER } from '../../src/launch/capture/binder.ts';
import { Forwarder } from '../../src/launch/capture/forwarder.ts';
import { standin } from '../support/cli.ts';
import { listen } from '../support/mock-api.ts';

/** A forwarder in front of a mock proxy. Whatever it asks to bind, it gets a free port on 127.0.0.1, noted in `bound`. */
async function rig(inTunnel = (socket) => socket.pipe(socket), { status = 200, ...options } = {}) {
  const [connects, reports, bound] = [[], [], new Map()];
  const server = http.createServer().on('connect', ({ url, headers }, socket) => {
    connects.push([url, headers['proxy-authorization']]);
    socket.write(`HTTP/1.1 ${status} X\r\n\r\n`);
    inTunnel(socket);
  });
  const proxy = await listen(server, '127.0.0.1', 'http');
  const tcp = async ({ host, port }) => {
    const listener = await LOCAL_BINDER.tcp({ host: '127.0.0.1', port: 0 });
    bound.set(`${host}:${port}`, listener);
    return listener;
  };
  const route = { proxyUrl: proxy.url, token: 'the-token' };
  const forwarder = new Forwarder({
    binder: { ...LOCAL_BINDER, tcp },
    route,
    report: (line) => reports.push(line),
    ...options,
  });
  onTestFinished(() => forwarder.close());
  const dnsPort = await forwarder.serveDns({ host: '127.0.0.1', port: 0 });
  const resolver = new Resolver();
  resolver.setServers([`127.0.0.1:${dnsPort}`]);
  const lookUp = async (name) => (await resolver.resolve4(name))[0];
  const open = () => [...bound].flatMap(([at, listener]) => (listener.listening ? at : []));
  const dial = async (name, port) => {
    const listener = bound.get(`${await lookUp(name)}:${port}`);
    return net.connect({ host: '127.0.0.1', port: listener.address().port, allowHalfOpen: true });
  };
  return { forwarder, connects, reports, resolver, dnsPort, lookUp, open, dial };
}

test('each name gets an address of its own, which leads to a CONNECT for that name', async () => {
  const { lookUp, dial, connects, resolver } = await rig();
  expect(await lookUp('a.test')).toBe(await lookUp('A.Test.'));
  expect(await lookUp('a.test')).not.toBe(await lookUp('b.test'));
  await expect(resolver.resolve6('a.test')).rejects.toMatchObject({ code: 'ENODATA' });
  expect(await text((await dial('b.test', 443)).end('hello'))).toBe('hello');
  expect(connects).toEqual([['b.test:443', 'Bearer the-token']]);
});

test('ports follow the hosts that are named, as those change', async () => {
  const { forwarder, lookUp, open } = await rig();
  await forwarder.capture(['*.acme.test:8443', 'other.test:9000', 'localhost:11434', '127.0.0.1:11434']);
  const address = await lookUp('api.acme.test');
  expect(open()).toEqual(['127.0.0.1:11434', `${address}:80`, `${address}:443`, `${address}:8443`]);
  await forwarder.capture(['api.acme.test:50051']);
  expect(open()).toEqual([`${address}:80`, `${address}:443`, `${address}:50051`]);
});

test('names are bounded, and a dropped address is not given to another', async () => {
  const { lookUp, open } = await rig(undefined, { maxNames: 3 });
  const addresses = [];
  for (let index = 0; index < 20; index++) addresses.push(await lookUp(`host-${index}.test`));
  expect(new Set(addresses).size).toBe(20);
  expect(open()).toHaveLength(6);
});

test('junk is ignored, and a name cannot write into the CONNECT line', async () => {
  const { dnsPort, open } = await rig();
  const socket = createSocket('udp4');
  onTestFinished(() => void socket.close());
  const query = dns.encode({ type: 'query', id: 1, questions: [{ type: 'A', name: 'a.test:1 HTTP/1.1\r\nX: y' }] });
  for (const message of [Buffer.from('junk'), query]) socket.send(message, dnsPort, '127.0.0.1');
  expect(dns.decode((await once(socket, 'message'))[0]).rcode).toBe('NXDOMAIN');
  expect(open()).toEqual([]);
});

test('either side can finish sending and still receive', async () => {
  const answersLate = await rig(async (socket) => socket.resume().once('end', () => socket.end('late')));
  expect(await text((await answersLate.dial('a.test', 80)).end('early'))).toBe('late');

  let heard = '';
  const speaksFirst = await rig((socket) => socket.end('early').on('data', (chunk) => (heard += chunk)));
  const client = await speaksFirst.dial('a.test', 80);
  await once(client.resume(), 'end');
  client.end('late');
  await expect.poll(() => heard).toBe('late');
});

test('a client that does not read holds the sender back, and then gets every byte', async () => {
  const [chunk, chunks] = [Buffer.alloc(1024 * 1024), 256];
  let sent = 0;
  const { dial } = await rig(async (socket) => {
    for (; sent < chunks; sent++) if (!socket.write(chunk)) await once(socket, 'drain');
    socket.end();
  });
  const client = await dial('a.test', 443);
  for (let before = -1; sent === 0 || sent !== before; await sleep(200)) before = sent;
  expect(sent).toBeLessThan(chunks);
  let received = 0;
  for await (const part of client) received += part.length;
  expect(received).toBe(chunks * chunk.length);
});

test('a break at the proxy is a break at the client, not a clean end', async () => {
  const { dial } = await rig((socket) => socket.once('data', () => socket.resetAndDestroy()));
  const client = await dial('a.test', 80);
  client.write('x');
  await expect(text(client)).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('closing lets go of a tunnel that the proxy has left half open', async () => {
  let ended;
  const { dial, forwarder } = await rig((socket) => socket.resume().once('end', () => (ended = socket)));
  (await dial('a.test', 80)).on('error', () => {}).end('x');
  await expect.poll(() => ended).toBeDefined();
  forwarder.close();
  await expect.poll(() => ended.write('x') && ended.writable).toBe(false);
});

test('a refused CONNECT cuts the client off, and is reported', async () => {
  const { dial, reports } = await rig(() => {}, { status: 407 });
  await expect(text(await dial('a.test', 443))).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(reports).toEqual([expect.stringMatching(/a\.test:443.*407/)]);
});

test('the sidecar needs a token, and answers DNS only on loopback', async () => {
  expect((await standin(['sidecar'])).stderr).toContain('standin env --agent');
  expect((await standin(['sidecar', '--dns', '0.0.0.0:5353'])).stderr).toContain('loopback');
});
