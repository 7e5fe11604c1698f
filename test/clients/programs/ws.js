import { once } from 'node:events';
import WebSocket from 'ws';

const headers = { Authorization: `Bearer ${process.env.ACME_API_KEY}` };
const socket = new WebSocket(process.env.API_URL.replace('https', 'wss'), { headers });
await once(socket, 'open');
for (const text of ['first', 'second']) {
  socket.send(text);
  const [reply] = await once(socket, 'message');
  console.log(String(reply));
}
socket.close();
