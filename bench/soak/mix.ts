import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import type { InputOf, OperationName, OutputOf } from '../../src/admin/perform.ts';
import { newKey } from '../rig/keys.ts';
import { LARGE_BYTES } from './api.ts';
import { type Client, HEADERS } from './client.ts';

export type Admin = <Name extends OperationName>(name: Name, input: InputOf<Name>) => Promise<OutputOf<Name>>;

/** Each throws if what comes back is not what should. */
export interface Activity {
  readonly name: string;
  readonly perSecond: number;
  run(turn: number): Promise<unknown>;
}

/** The key was swapped in, and scrubbed from the echo. */
const ECHO = `Bearer ${'*'.repeat(newKey().length)}`;

export const rulesFor = (host: string) => [
  { host, path: '/denied', action: 'deny' },
  { host, path: '/limited', action: 'allow', limit: '1/second' },
  { host, path: '/held', action: 'approve' },
  { host, path: '/mcp', tools: ['drop'], action: 'deny' },
];

const echoes = async (reply: Promise<IncomingMessage>, expected = `${ECHO}\n`): Promise<void> =>
  assert.equal(await text(await reply), expected);

async function endsAs(pending: Promise<IncomingMessage>, ...statuses: number[]): Promise<void> {
  const reply = await pending;
  const body = await text(reply);
  assert(statuses.includes(reply.statusCode as number), body);
}

export function mixOf(client: Client, admin: Admin): Activity[] {
  const events = (count: number) => echoes(client.send(`/events/${count}`), `data: ${ECHO}\n\n`.repeat(count));

  async function session(): Promise<void> {
    const open = await client.session();
    const get = (path: string) => open.request({ ...HEADERS, ':path': path });
    try {
      for (let count = 0; count < 20; count++, await sleep(250)) assert.equal(await text(get('/')), `${ECHO}\n`);
      const cancelled = get('/events/100').on('error', () => {});
      await once(cancelled, 'data');
    } finally {
      open.destroy();
    }
  }

  async function webSocket(turn: number): Promise<void> {
    const socket = await client.tunnel();
    const peer = new WebSocket(`wss://${client.host}/`, { headers: HEADERS, createConnection: () => socket });
    await once(peer, 'open');
    for (let count = 0; count < 20; count++, await sleep(250)) {
      peer.send('hello');
      assert.equal(String((await once(peer, 'message'))[0]), ECHO);
    }
    if (turn % 2) peer.close();
    else peer.terminate();
  }

  async function approval(turn: number): Promise<void> {
    const body = JSON.stringify({ turn });
    const answered = endsAs(client.send('/held', { body }), turn % 2 ? 200 : 403);
    const decide = async (exclude: string[]): Promise<unknown> => {
      const { approvals } = await admin('approval.list', { waitSeconds: 5, exclude });
      const id = approvals.find(({ bodyPreview }) => bodyPreview === body)?.id;
      if (id) return admin(turn % 2 ? 'approval.approve' : 'approval.deny', { id });
      assert(approvals.length > 0, 'the request was not held');
      return decide([...exclude, ...approvals.map(({ id }) => id)]);
    };
    await Promise.all([answered, decide([])]);
  }

  async function listTools(): Promise<void> {
    const reply = await client.send('/mcp', { body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' });
    assert.deepEqual(JSON.parse(await text(reply)).result.tools, [{ name: 'get' }]);
  }

  const activities: [string, number, Activity['run']][] = [
    ['HTTP/1.1 request', 100, (turn) => echoes(client.send(`/items/${turn}`, turn % 4 ? {} : { body: '{}' }))],
    ['gzip reply', 10, () => echoes(client.send('/gzip'))],
    ['download', 5, async () => assert.equal((await buffer(await client.send('/large'))).length, LARGE_BYTES)],
    ['new tunnel', 10, () => echoes(client.send('/', { fresh: true }))],
    ['HTTP/2 session', 2.5, session],
    ['WebSocket', 5, webSocket],
    ['event stream', 5, () => events(40)],
    ['refusal', 10, () => endsAs(client.send('/denied'), 403)],
    ['new denied host', 5, (turn) => endsAs(client.send('/', { host: `h${turn}.invalid:443`, fresh: true }), 401, 403)],
    ['call that the agent aborts', 5, async () => (await client.send('/events/100', { fresh: true })).destroy()],
    ['reply that breaks', 5, () => assert.rejects(endsAs(client.send('/break', { fresh: true }), 200))],
    ['rate-limited call', 10, () => endsAs(client.send('/limited'), 200, 429)],
    ['tools/list', 5, listTools],
    ['approval', 0.5, approval],
    ['rotation', 0.1, () => admin('secret.rotate', { name: 'soak', value: newKey() })],
    ['audit query', 0.5, (turn) => (turn % 2 ? admin('audit.list', { agent: 'soak' }) : admin('audit.summary', {}))],
  ];
  return activities.map(([name, perSecond, run]) => ({ name, perSecond, run }));
}
