import {
  closeSync,
  constants,
  existsSync,
  opendirSync,
  openSync,
  readlinkSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { checkPath, type Entry, isToolFolder, LIMITS, type Listing, tooLarge, unsafe } from './entry.ts';

/** The flags are for a file that was swapped for a link or a pipe after it was listed. */
function readStart(location: string, bytes: number): Buffer {
  const descriptor = openSync(location, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(bytes);
    return buffer.subarray(0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}

/** Nothing for a pipe, a device or a folder. */
export function fileEntry(path: string, location: string): Entry[] {
  const stats = statSync(location, { throwIfNoEntry: false });
  return stats?.isFile() ? [{ path, location, size: stats.size, read: (bytes) => readStart(location, bytes) }] : [];
}

function targetOf(link: string, path: string, root: string): string | undefined {
  const exists = existsSync(link);
  const target = exists ? realpathSync.native(link) : resolve(dirname(link), readlinkSync(link));
  const way = relative(root, target);
  if (way.split(sep)[0] === '..' || isAbsolute(way)) throw unsafe(`${path} is a link that leaves it`);
  return exists ? target : undefined;
}

/** `root` has no link in it. A link to a folder is not followed: that folder is listed under its own name. */
export function listFolder(root: string): Listing {
  const entries: Entry[] = [];
  const skipped: string[] = [];
  let seen = 0;
  const visit = (prefix: string): void => {
    const folder = opendirSync(join(root, prefix));
    try {
      for (let item = folder.readSync(); item; item = folder.readSync()) {
        if (++seen > LIMITS.entries) throw tooLarge(`it has over ${LIMITS.entries} entries`);
        const path = prefix + item.name;
        checkPath(path);
        if (!item.isFile() && isToolFolder(item.name)) skipped.push(path);
        else if (item.isDirectory()) visit(`${path}/`);
        else {
          const location = item.isSymbolicLink() ? targetOf(join(root, path), path, root) : join(root, path);
          const [entry] = location ? fileEntry(path, location) : [];
          if (entry) entries.push(entry);
          else if (!item.isSymbolicLink()) skipped.push(path);
        }
      }
    } finally {
      folder.closeSync();
    }
  };
  visit('');
  return { entries, skipped };
}
