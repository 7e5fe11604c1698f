import { once } from 'node:events';
import { credentials, Metadata, makeClientConstructor } from '@grpc/grpc-js';
import { ECHO_SERVICE } from './grpc-service.js';

const Echo = makeClientConstructor(ECHO_SERVICE, 'Echo');
const client = new Echo(new URL(process.env.API_URL).host, credentials.createSsl());
const metadata = new Metadata();
metadata.set('authorization', `Bearer ${process.env.ACME_API_KEY}`);

const call = client.single('hello', metadata, (error, reply) => {
  if (error) throw error;
  console.log(reply);
});
const [status] = await once(call, 'status');
console.log('trailer', ...status.metadata.get('x-echo'));

const chat = client.chat(metadata);
for (const text of ['first', 'second']) {
  chat.write(text);
  console.log(...(await once(chat, 'data')));
}
await once(chat.end().resume(), 'status');
client.close();
