import { WebSocketServer } from 'ws';
import { mockApi } from '../../support/mock-api.ts';
import { keyLog } from './echo.ts';

/** Answers each message with the handshake's key, compressed if it is offered that. */
export async function webSocketApi({ name }) {
  const { keys, note } = keyLog();
  const api = await mockApi(undefined, { name });
  const sockets = new WebSocketServer({ server: api.server, perMessageDeflate: { threshold: 0 } });
  sockets.on('connection', (socket, { headers }) => {
    const echo = note(headers.authorization);
    socket.on('message', (text) => socket.send(`${text} ${echo}`)).on('error', () => {});
  });
  return { ...api, keys };
}
