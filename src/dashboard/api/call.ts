import type { InputOf, OutputOf } from '../../admin/perform.ts';
import type { BrowserChangeName, ReadName } from '../../admin/rights.ts';
import type { Session } from '../../admin/routes/dashboard.ts';
import { visible } from '../visible.ts';
import { fixInPage, messageInPage } from './page-words.ts';
import { session } from './session.ts';

/** How long a replica may take to learn of a new session. */
const REPLICA_LAG_MS = 1500;

export class CallFailed extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly fix: string,
  ) {
    super(message);
  }
}

const UNREACHABLE = new CallFailed('unreachable', 'Standin cannot be reached.', 'Check that it is running.');

/** Every string that comes back is made visible here, so that no page can forget to. */
async function post<Reply>(path: string, input: unknown, exact = false): Promise<Reply> {
  const used = session.get();
  const headers = { 'Content-Type': 'application/json', ...(used && { Authorization: `Bearer ${used.token}` }) };
  const revive = (_: string, value: unknown) => (typeof value === 'string' && !exact ? visible(value) : value);
  const reply = await fetch(path, { method: 'POST', headers, body: JSON.stringify(input) })
    .then(async (response) => ({ ok: response.ok, body: JSON.parse(await response.text(), revive) }))
    .catch(() => Promise.reject(UNREACHABLE));
  if (reply.ok) return reply.body;
  const { code, message, fix = '' } = reply.body?.error ?? UNREACHABLE;
  if (code === 'unauthorized' && used && used === session.get()) {
    if (Date.now() - used.since < REPLICA_LAG_MS)
      return new Promise((retry) => setTimeout(retry, 300)).then(() => post(path, input, exact));
    session.set(undefined);
  }
  throw new CallFailed(code, messageInPage(code, message), fixInPage(code, fix));
}

/** A policy's text is edited and sent back, and so must not be respelled. */
export const call = <Name extends ReadName | BrowserChangeName>(name: Name, input: InputOf<Name>) =>
  post<OutputOf<Name>>(`admin/${name}`, input, name === 'policy.text');

/** With a link's code or an admin token, neither of which is kept. */
export async function signIn(token: string): Promise<void> {
  session.set({ ...(await post<Session>('dashboard/sign-in', { token })), since: Date.now() });
}

export async function signOut(): Promise<void> {
  await post('dashboard/sign-out', {}).finally(() => session.set(undefined));
}
