import type { AsyncEntry } from '@napi-rs/keyring';

/** Long enough to answer the system's unlock prompt. */
const WAIT_MS = 30_000;

/** On Linux only the Secret Service will do: the library's fallback, the kernel keyring, is wiped by a reboot. */
async function entry(account: string): Promise<AsyncEntry> {
  const { AsyncEntry } = await import('@napi-rs/keyring');
  return new AsyncEntry('standin', account, { linux: { store: 'secret-service' } });
}

/** `undefined` also where there is no keychain, or it stays locked. */
export async function readKeychain(account: string): Promise<string | undefined> {
  try {
    return (await (await entry(account)).getPassword(AbortSignal.timeout(WAIT_MS))) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Whether the keychain now gives `text` back. The system swaps the value in one step. */
export async function replaceInKeychain(account: string, text: string): Promise<boolean> {
  try {
    await (await entry(account)).setPassword(text, AbortSignal.timeout(WAIT_MS));
  } catch {
    // The write may have landed all the same. Reading it back decides.
  }
  return (await readKeychain(account)) === text;
}

/** Whether the keychain now gives `text` back. An entry that is there is never replaced: a vault may depend on it. */
export async function addToKeychain(account: string, text: string): Promise<boolean> {
  try {
    const item = await entry(account);
    if (await item.getPassword(AbortSignal.timeout(WAIT_MS))) return false;
    await item.setPassword(text, AbortSignal.timeout(WAIT_MS));
  } catch {
    return false;
  }
  return (await readKeychain(account)) === text;
}
