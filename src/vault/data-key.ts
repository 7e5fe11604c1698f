import { seal, unseal } from './cipher.ts';
import type { MasterKey } from './master-key.ts';

const CONTEXT = 'data key';
const SEPARATOR = ' ';

/** The data key, sealed under each master key. There are two only while one is replacing the other, which is first. */
export function wrap(dataKey: Buffer, ...masterKeys: readonly MasterKey[]): string {
  return masterKeys.map(({ bytes }) => seal(bytes, dataKey, CONTEXT)).join(SEPARATOR);
}

export function unwrap(wrapped: string, masterKey: MasterKey): Buffer | undefined {
  for (const sealed of wrapped.split(SEPARATOR)) {
    try {
      return unseal(masterKey.bytes, sealed, CONTEXT);
    } catch {
      // Sealed under another master key.
    }
  }
  return undefined;
}

/** What is left when the older of two master keys is dropped, if `masterKey` is the newer. */
export function withoutOlder(wrapped: string, masterKey: MasterKey): string | undefined {
  const [, newer] = wrapped.split(SEPARATOR);
  return newer && unwrap(newer, masterKey) ? newer : undefined;
}
