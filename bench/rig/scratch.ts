import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let root: string | undefined;
let files = 0;

function scratchRoot(): string {
  if (root) return root;
  const created = mkdtempSync(join(tmpdir(), 'standin-bench-'));
  // Squid will not run as root, and must still reach its own folder.
  chmodSync(created, 0o711);
  process.once('exit', () => rmSync(created, { recursive: true, force: true, maxRetries: 3 }));
  root = created;
  return root;
}

/** A new private folder, removed on exit. */
export function scratchFolder(name: string): string {
  return mkdtempSync(join(scratchRoot(), `${name}-`));
}

/** An unused path, removed on exit. */
export function scratchFile(name: string): string {
  return join(scratchRoot(), `${name}-${++files}`);
}
