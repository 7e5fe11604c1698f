import type { Authority, Change, State } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { createAuthority, type Identity } from './certificates.ts';

const CURRENT = 'current';
const NEXT = 'next';
const KEY_CONTEXT = 'CA key';

export const currentAuthority = (state: State): Authority => state.authority.get(CURRENT) as Authority;

/** There is one only during an overlap. Agents are told to trust it before it signs anything. */
export const nextAuthority = (state: State): Authority | undefined => state.authority.get(NEXT);

export const trustedCertificates = (state: State): string =>
  currentAuthority(state).certificate + (nextAuthority(state)?.certificate ?? '');

export async function ensureAuthority(vault: Vault): Promise<void> {
  if (vault.state.authority.has(CURRENT)) return;
  const put = await make(vault, CURRENT);
  // Another replica may have made one meanwhile.
  await vault.commit(async ({ authority }) => (authority.has(CURRENT) ? [] : [{ kind: 'authority', put }]));
}

export const makeSuccessor = (vault: Vault): Promise<Authority> =>
  make(vault, NEXT, currentAuthority(vault.state).certificate);

/** Ends an overlap. The old CA's key goes with its record. */
export const promote = (next: Authority): Change[] => [
  { kind: 'authority', put: { ...next, name: CURRENT } },
  { kind: 'authority', remove: NEXT },
];

export function unsealAuthority(vault: Vault, { certificate, sealedKey }: Authority): Identity {
  return { certificate, key: vault.unseal(sealedKey, KEY_CONTEXT) };
}

async function make(vault: Vault, name: string, predecessor?: string): Promise<Authority> {
  const { certificate, key } = await createAuthority(predecessor);
  return { name, certificate, sealedKey: vault.seal(key, KEY_CONTEXT) };
}
