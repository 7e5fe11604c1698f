import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  lstatSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { invalid, messageOf, StandinError } from '../../errors.ts';
import type { TextFile } from '../source/text-file.ts';
import type { Edit } from './plan.ts';

export interface Rewrite {
  readonly file: TextFile;
  readonly location: string;
  readonly text: string;
}

/** One for each file on disk, though links can give it several names. */
export function rewritesOf(edits: readonly Edit[]): Rewrite[] {
  const drafts = new Map<string, { file: TextFile; text: string; from: number }>();
  for (const { file, start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    const draft = drafts.get(file.location as string) ?? { file, text: '', from: 0 };
    if (start < draft.from) continue;
    drafts.set(file.location as string, {
      file,
      text: draft.text + file.text.slice(draft.from, start) + text,
      from: end,
    });
  }
  return Array.from(drafts, ([location, { file, text, from }]) => ({
    file,
    location,
    text: text + file.text.slice(from),
  }));
}

const refusal = ({ file }: Rewrite, cause: string, fix: string): StandinError =>
  invalid('file_not_rewritable', `${file.path} cannot be rewritten: ${cause}.`, fix);

function explained<Result>(own: Rewrite, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof StandinError) throw error;
    throw refusal(own, messageOf(error), 'See that it and its folder can be written, and run the command again.');
  }
}

/** Only root can give a file to another user, or to a group that it is not in. A new file may take its folder's group. */
function canKeepOwner({ uid, gid }: Stats, folder: Stats): boolean {
  const user = process.geteuid?.();
  if (user === undefined || user === 0) return true;
  const inherits = gid === folder.gid && (process.platform === 'darwin' || (folder.mode & 0o2000) !== 0);
  return user === uid && (inherits || Boolean(process.getgroups?.().includes(gid)));
}

export const checkRewritable = (own: Rewrite): Stats =>
  explained(own, () => {
    const { file, location } = own;
    const changed = refusal(own, 'it has changed since it was read', 'Run the command again.');
    const stats = lstatSync(location);
    if (!stats.isFile() || realpathSync.native(location) !== location) throw changed;
    for (const path of [location, dirname(location)]) accessSync(path, constants.W_OK);
    if (stats.nlink > 1) throw refusal(own, 'it has another hard link, which would keep the keys', 'Remove that link.');
    if (!canKeepOwner(stats, lstatSync(dirname(location))))
      throw refusal(own, 'its owner or group would change', 'Run the command as its owner.');
    const bytes = readFileSync(location);
    if (!isUtf8(bytes)) throw refusal(own, 'it is not UTF-8 text', 'Save it as UTF-8.');
    if (bytes.toString() !== file.text) throw changed;
    return stats;
  });

/** Whole or not at all, and with no backup or draft left: either would be a copy of keys. */
export function rewrite(own: Rewrite): void {
  const { mode, uid, gid } = checkRewritable(own);
  const draft = join(dirname(own.location), `.standin-${randomBytes(6).toString('hex')}.tmp`);
  explained(own, () => {
    const descriptor = openSync(draft, 'wx', 0o600);
    try {
      writeFileSync(descriptor, own.text);
      // By descriptor, since whoever owns the folder could put a link in a name's place.
      fchownSync(descriptor, uid, gid);
      fchmodSync(descriptor, mode & 0o7777);
      fsyncSync(descriptor);
      // Again after the slow part, so that what a running program has just saved is not lost.
      checkRewritable(own);
      renameSync(draft, own.location);
    } finally {
      closeSync(descriptor);
      rmSync(draft, { force: true });
    }
  });
}
