import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A key that no file contains. */
export const newKey = (prefix = 'key_') => `${prefix}${randomBytes(20).toString('hex')}`;

export const newMasterKey = () => randomBytes(32).toString('base64');

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'standin-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** The path of a new file, in a folder of its own. */
export function tempFile(name, content) {
  const file = join(tempFolder(), name);
  writeFileSync(file, content);
  return file;
}

export const basic = (user, password) => `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
