import { z } from 'zod';
import { Plaintext } from '../../redact/plaintext.ts';
import type { Obtained } from '../kind.ts';

export const MAX_STORED_BYTES = 64 * 1024;

export const cacheSecondsSchema = z.int().min(1).max(86_400).default(60);

/** What an outside store gave, read like a value on standard input: UTF-8, with one trailing newline dropped. */
export function storedValue(bytes: Uint8Array, cacheSeconds: number): Obtained {
  const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r?\n$/, '');
  if (text === '') throw new Error('the value is empty');
  return { value: new Plaintext(text), expiresAt: Date.now() + cacheSeconds * 1000 };
}
