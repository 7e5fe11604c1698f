import { realpathSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { codeOf, invalid, messageOf, StandinError } from '../../errors.ts';
import { type Entry, inMebibytes, LIMITS, type Listing, tooLarge } from './entry.ts';
import { fileEntry, listFolder } from './folder.ts';
import { TextFile } from './text-file.ts';

/** A package's text, read once and within limits. Nothing else in `packages/` reads a package's files. */
export interface Source {
  readonly kind: 'folder' | 'file' | 'zip';
  readonly files: readonly TextFile[];
  /** Tools' folders and binary files. */
  readonly skipped: readonly string[];
  /** By path, in any letter case. */
  file(path: string): TextFile | undefined;
}

const SNIFFED_BYTES = 8192;

/** These are text whatever they hold, or one NUL would hide a config from every check. */
const ALWAYS_TEXT = /(^|\/)\.env[^/]*$|\.(json[c5]?|md|ya?ml|env|sh)$/i;

const isUtf16 = (start: Buffer): boolean => /^(fffe|feff)$/.test(start.toString('hex', 0, 2));
const isBinary = ({ path }: Entry, start: Buffer): boolean =>
  !ALWAYS_TEXT.test(path) && !isUtf16(start) && start.subarray(0, SNIFFED_BYTES).includes(0);

async function list(path: string): Promise<Listing & Pick<Source, 'kind'>> {
  const location = realpathSync.native(path);
  if (statSync(location).isDirectory()) return { kind: 'folder', ...listFolder(location) };
  const entries = fileEntry(basename(path), location);
  if (!entries[0]) throw new Error('it is neither a file nor a folder');
  if (/\.zip$/i.test(path) || entries[0].read(4).toString('latin1') === 'PK\x03\x04')
    return { kind: 'zip', ...(await (await import('./zip.ts')).listZip(location)) };
  return { kind: 'file', entries, skipped: [] };
}

async function load(path: string): Promise<Source> {
  const { kind, entries, skipped: folders } = await list(path);
  const files: TextFile[] = [];
  const skipped = [...folders];
  let total = 0;
  for (const entry of entries.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const start = entry.read(Math.min(entry.size, SNIFFED_BYTES));
    if (isBinary(entry, start)) {
      if (kind === 'file') throw new Error('it is neither text nor a zip');
      skipped.push(entry.path);
      continue;
    }
    if (entry.size > LIMITS.fileBytes) throw tooLarge(`${entry.path} is over ${inMebibytes(LIMITS.fileBytes)}`);
    total += entry.size;
    if (total > LIMITS.totalBytes) throw tooLarge(`it has over ${inMebibytes(LIMITS.totalBytes)} of text`);
    const bytes = entry.size > start.length ? entry.read(entry.size) : start;
    files.push(new TextFile(entry.path, bytes.toString(), entry.location));
  }
  const byPath = new Map(files.map((file) => [file.path.toLowerCase(), file]));
  return { kind, files, skipped: skipped.sort(), file: (own) => byPath.get(own.toLowerCase()) };
}

/** A folder, a zip or one file. */
export async function openSource(path: string): Promise<Source> {
  try {
    return await load(path);
  } catch (error) {
    if (error instanceof StandinError) throw error;
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file or folder' : messageOf(error).replace(/\.$/, '');
    throw invalid('package_unreadable', `${path} cannot be read: ${cause}.`, 'Name a folder, a zip or a config file.');
  }
}
