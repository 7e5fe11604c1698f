import { Plaintext } from '../redact/plaintext.ts';
import type { Change, State } from '../vault/model.ts';
import { digestOf } from '../vault/tokens.ts';
import type { IssuedToken, Vault } from '../vault/vault.ts';

/** What an agent starts with when it is made through OneCLI's routes. */
export interface Terms {
  readonly policy: string;
  readonly secrets: 'all' | 'selective';
  readonly foreign: 'replace' | 'refuse';
}

export interface Settings extends Terms {
  readonly nodeHook: boolean;
  /** Absent while the routes are off. The rest is kept, so that turning them on again loosens nothing. */
  readonly key?: { readonly tokenSeed: string; readonly createdAt: string } | undefined;
}

const SETTING = 'onecli';
const AS_NANOCLAW_EXPECTS: Settings = { policy: 'open', secrets: 'all', foreign: 'replace', nodeHook: true };

export const settingsIn = ({ setting }: State): Settings =>
  (setting.get(SETTING)?.value as Settings | undefined) ?? AS_NANOCLAW_EXPECTS;

export const storeSettings = (value: Settings): Change => ({ kind: 'setting', put: { name: SETTING, value } });

/**
 * Derived like an admin token, so it can be printed again and the redactor knows it by value and by shape.
 * No admin can have a name with a space, so it opens nothing but these routes.
 */
export function currentKey(vault: Vault): IssuedToken | undefined {
  const { key } = settingsIn(vault.state);
  if (!key) return undefined;
  const text = `oc_${vault.tokenOf('admin', { name: 'for OneCLI', ...key }).token.reveal()}`;
  return { token: new Plaintext(text), digest: digestOf(text) };
}
