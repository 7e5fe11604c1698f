import type { Socket } from 'node:dgram';
import dns, { type Packet } from 'dns-packet';
import { parseEndpoint } from '../../policy/hosts.ts';

/** The IPv4 address that stands for a name, or `undefined` if there is no such name. */
export type AddressOf = (name: string) => Promise<string | undefined>;

const [NO_ERROR, SERVER_FAILURE, NO_SUCH_NAME] = [0, 2, 3];

/** Answers every query itself. There is no code here that could ask another server, so a name carries nothing out. */
export function answerQueries(socket: Socket, addressOf: AddressOf): void {
  socket.on('error', () => {});
  socket.on('message', async (message, { address, port }) => {
    try {
      const query = dns.decode(message);
      if (query.type === 'query') socket.send(dns.encode(await replyTo(query, addressOf)), port, address);
    } catch {
      // Not a DNS message, or the socket has closed meanwhile.
    }
  });
}

async function replyTo({ id, questions = [] }: Packet, addressOf: AddressOf): Promise<Packet> {
  const reply = (code: number, answers: Packet['answers'] = []): Packet => ({
    type: 'response',
    id,
    flags: dns.AUTHORITATIVE_ANSWER | dns.RECURSION_DESIRED | dns.RECURSION_AVAILABLE | code,
    questions: questions.slice(0, 1),
    answers,
  });
  const [question] = questions;
  // A label can hold any byte, and the name is about to be written into a CONNECT line.
  const host = question && /^[\w.-]+$/.test(question.name) ? parseEndpoint(question.name, 443)?.host : undefined;
  if (!question || host === undefined) return reply(NO_SUCH_NAME);
  // Not NO_SUCH_NAME: musl takes that answer to an AAAA query as the answer to its A query too.
  if (question.type !== 'A') return reply(NO_ERROR);
  return addressOf(host).then(
    // A short life, so that a client asks again before its name can have been dropped.
    (data) => (data ? reply(NO_ERROR, [{ type: 'A', name: question.name, ttl: 1, data }]) : reply(NO_SUCH_NAME)),
    () => reply(SERVER_FAILURE),
  );
}
