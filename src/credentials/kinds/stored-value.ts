import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import type { Obtained } from '../kind.ts';

export const MAX_STORED_BYTES = 64 * 1024;

export const cacheSecondsSchema = z.int().min(1).max(86_400).default(60);

const unusable = (cause: string): Error => invalid('invalid_value', `The value ${cause}.`, 'Correct it in its store.');

/** What an outside store gave, read like a value on standard input: UTF-8, with one trailing newline dropped. */
export function storedValue(bytes: Uint8Array, cacheSeconds: number): Obtained {
  if (!isUtf8(bytes)) throw unusable('is not UTF-8 text');
  const text = new TextDecoder().decode(bytes).replace(/\r?\n$/, '');
  if (text === '') throw unusable('is empty');
  return { value: new Plaintext(text), expiresAt: Date.now() + cacheSeconds * 1000 };
}
