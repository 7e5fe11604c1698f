import { readFileSync, statSync } from 'node:fs';
import { posix, win32 } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { codeOf } from '../../errors.ts';
import { checkPath, type Entry, inMebibytes, isToolFolder, LIMITS, type Listing, tooLarge, unsafe } from './entry.ts';
import { foldersAbove } from './text-file.ts';

/** Below this, a high ratio is only a repetitive file. */
const HARMLESS_BYTES = 1024 * 1024;
const LONGEST_LINK = 4096;

const isLink = ({ externalFileAttributes }: yauzl.Entry): boolean =>
  ((externalFileAttributes >>> 16) & 0o170000) === 0o120000;

const isBomb = (size: number, packed: number): boolean => size > HARMLESS_BYTES && size > packed * LIMITS.ratio;

const [STORED, DEFLATED] = [0, 8];

/** In one call, since a stream for each of many small files takes twice as long. The declared size is enforced. */
function unpack(packed: Buffer, { compressionMethod, uncompressedSize, fileName }: yauzl.Entry): Buffer {
  if (compressionMethod !== STORED && compressionMethod !== DEFLATED)
    throw new Error(`${fileName} is packed by another method than deflate`);
  const lie = (): Error => unsafe(`${fileName} does not have the size that it declares`);
  try {
    const bytes =
      compressionMethod === STORED ? packed : inflateRawSync(packed, { maxOutputLength: uncompressedSize + 1 });
    if (bytes.length !== uncompressedSize) throw lie();
    return bytes;
  } catch (error) {
    throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? lie() : error;
  }
}

/** Nothing is unpacked to disk. yauzl refuses names that are absolute or climb. */
export async function listZip(location: string): Promise<Listing> {
  const packed = statSync(location).size;
  if (packed > LIMITS.totalBytes) throw tooLarge(`it is over ${inMebibytes(LIMITS.totalBytes)}`);
  const archive = readFileSync(location);
  const zip = await yauzl.fromBufferPromise(archive, { lazyEntries: true });
  if (zip.entryCount > LIMITS.entries) throw tooLarge(`it has over ${LIMITS.entries} entries`);
  const entries = new Map<string, Entry>();
  const links = new Map<string, string>();
  const skipped = new Set<string>();
  let total = 0;
  const count = (size: number): void => {
    total += size;
    if (total > LIMITS.totalBytes) throw tooLarge(`it unpacks to over ${inMebibytes(LIMITS.totalBytes)}`);
  };
  for await (const entry of zip.eachEntry()) {
    const path = posix.normalize(entry.fileName);
    const parts = path.split('/');
    const size = entry.uncompressedSize;
    checkPath(path);
    // The sum is checked too, since entries can share their bytes.
    if (isBomb(size, entry.compressedSize) || isBomb(total + size, packed))
      throw unsafe(`${path} unpacks to over ${LIMITS.ratio} times its size, as a zip bomb does`);
    count(size);
    // Empty blocks unpack to nothing, and take time for each entry that shares them.
    if (entry.compressedSize > 2 * size + 1024) throw unsafe(`${path} is padded, as a zip bomb is`);
    if (entry.isEncrypted()) throw unsafe(`${path} is encrypted`);
    if (entries.has(path) || links.has(path)) throw unsafe(`${path} is in it twice, and tools differ on which counts`);
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const read = (bytes: number): Buffer =>
      unpack(archive.subarray(fileDataStart, fileDataStart + entry.compressedSize), entry).subarray(0, bytes);
    const tool = parts.slice(0, -1).findIndex(isToolFolder);
    if (tool >= 0) skipped.add(parts.slice(0, tool + 1).join('/'));
    else if (isLink(entry)) links.set(path, read(LONGEST_LINK).toString());
    else if (!path.endsWith('/')) entries.set(path, { path, size, read });
  }
  // Past a link to a folder, a path no longer shows where it leads: with `up -> ..`, `a/up/../b` is outside.
  const linked = new Set(Array.from(links.keys(), (path) => `${path.replace(/\/$/, '').toLowerCase()}/`));
  for (const path of links.size > 0 ? [...entries.keys(), ...links.keys()] : [])
    if (foldersAbove(path.toLowerCase()).some((folder) => linked.has(folder)))
      throw unsafe(`${path} lies behind a link`);
  for (const [path, text] of links) {
    const target = posix.join(posix.dirname(path), text);
    const turnsBack = text
      .replace(/^(\.{1,2}(\/|$))+/, '')
      .split(/[/\\]/)
      .includes('..');
    if (turnsBack || win32.isAbsolute(text) || target.split('/')[0] === '..')
      throw unsafe(`${path} is a link that leaves it`);
    const entry = entries.get(target);
    count(entry?.size ?? 0);
    if (entry) entries.set(path, { ...entry, path });
  }
  return { entries: [...entries.values()], skipped: [...skipped] };
}
