import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';

export const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** AES-256-GCM. `context` says what the bytes are, so that sealed text cannot be moved to another place. */
export function seal(key: Buffer, bytes: Buffer, context: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Throws unless the key, the context and every byte are the ones that were sealed. */
export function unseal(key: Buffer, sealed: string, context: string): Buffer {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}

export function authenticate(key: Buffer, text: string): Buffer {
  return createHmac('sha512', key).update(text).digest();
}

/** One key for each use of the data key. */
export interface Keys {
  readonly values: Buffer;
  readonly records: Buffer;
  readonly tokens: Buffer;
  readonly audit: Buffer;
}

export function deriveKeys(dataKey: Buffer): Keys {
  const derive = (use: string): Buffer => Buffer.from(hkdfSync('sha256', dataKey, '', `standin ${use}`, KEY_BYTES));
  return { values: derive('values'), records: derive('records'), tokens: derive('tokens'), audit: derive('audit') };
}
