import { randomBytes } from 'node:crypto';
import { StandinError } from '../errors.ts';
import type { Change, State } from '../vault/model.ts';
import { digestOf, formatToken } from '../vault/tokens.ts';

const SETTING = 'dashboard-sessions';
const LIFETIME_MS = { link: 5 * 60_000, session: 12 * 60 * 60_000 };
const MAX_PER_TOKEN = 100;

/** A one-time link or a session. They lie in the vault, so that replicas share them and nobody can plant one. */
export interface Pass {
  readonly use: keyof typeof LIFETIME_MS;
  /** Tells sessions apart in the audit trail. */
  readonly id: string;
  readonly digest: string;
  /** The digest of the token that it was made with. It is worth what that token is worth now. */
  readonly parent: string;
  readonly expiresAt: number;
}

export const livePasses = (state: State): Pass[] =>
  ((state.setting.get(SETTING)?.value ?? []) as Pass[]).filter(({ expiresAt }) => expiresAt > Date.now());

export const findPass = (state: State, use: Pass['use'], digest: string): Pass | undefined =>
  livePasses(state).find((pass) => pass.use === use && pass.digest === digest);

export const storePasses = (passes: readonly Pass[]): Change[] => [
  passes.length > 0 ? { kind: 'setting', put: { name: SETTING, value: passes } } : { kind: 'setting', remove: SETTING },
];

/** Its token has the shape of an admin token, by which the redactor knows it. Only the digest is stored. */
export function addPass(others: readonly Pass[], use: Pass['use'], parent: string) {
  if (others.filter((pass) => pass.parent === parent).length >= MAX_PER_TOKEN) {
    const message = `This token has ${MAX_PER_TOKEN} links and sessions already.`;
    throw new StandinError(429, 'too_many_sessions', message, 'End them with: standin dashboard --sign-out');
  }
  const token = formatToken('admin', randomBytes(32));
  const id = randomBytes(3).toString('hex');
  const pass: Pass = { use, id, digest: digestOf(token), parent, expiresAt: Date.now() + LIFETIME_MS[use] };
  const expiresAt = new Date(pass.expiresAt).toISOString();
  return { token, pass, expiresAt, target: `${use} ${id} until ${expiresAt}`, changes: storePasses([...others, pass]) };
}
