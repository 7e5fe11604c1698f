import { Plaintext, toText } from '../redact/plaintext.ts';
import type { Vault } from '../vault/vault.ts';

export const sealJson = (vault: Vault, value: unknown, context: string): string =>
  vault.seal(new Plaintext(JSON.stringify(value)), context);

/** Nothing, unless a holder of the data key sealed it for this very context. */
export function openJson<Value>(vault: Vault, sealed: string, context: string): Value | undefined {
  try {
    return JSON.parse(toText(vault.unseal(sealed, context).reveal()));
  } catch {
    return undefined;
  }
}
