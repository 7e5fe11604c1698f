import { promisify } from 'node:util';
import { Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
import { onTestFinished } from 'vitest';
import { mockAuthority } from '../../support/mock-api.ts';
import { ECHO_SERVICE } from '../programs/grpc-service.js';
import { keyLog } from './echo.ts';

/** Echoes the key in a unary reply, in its trailers, and in answer to each message of a two-way stream. */
export async function grpcApi({ name }) {
  const { keys, note } = keyLog();
  const echoFor = (call) => note(call.metadata.get('authorization')[0]);
  const server = new Server();
  server.addService(ECHO_SERVICE, {
    single(call, reply) {
      const echo = echoFor(call);
      const trailers = new Metadata();
      trailers.set('x-echo', echo);
      reply(null, echo, trailers);
    },
    chat(call) {
      const echo = echoFor(call);
      call.on('data', (text) => call.write(`${text} ${echo}`)).on('end', () => call.end());
    },
  });
  const { cert, key } = await mockAuthority.tlsOptions(name);
  const identity = { cert_chain: Buffer.from(cert), private_key: Buffer.from(key) };
  const port = await promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    ServerCredentials.createSsl(null, [identity]),
  );
  onTestFinished(() => server.forceShutdown());
  return { host: `${name}:${port}`, url: `https://${name}:${port}`, keys };
}
