import { isUtf8 } from 'node:buffer';
import { accessSync, chmodSync, chownSync, constants, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { invalid, messageOf } from '../../errors.ts';
import { writeFileAtomically } from '../../home.ts';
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

export function checkRewritable({ file, location }: Rewrite): void {
  const refuse = (cause: string, fix: string): never => {
    throw invalid('file_not_rewritable', `${file.path} cannot be rewritten: ${cause}.`, fix);
  };
  try {
    for (const path of [location, dirname(location)]) accessSync(path, constants.W_OK);
  } catch (error) {
    refuse(messageOf(error), 'Make it and its folder writable.');
  }
  if (statSync(location).nlink > 1) refuse('it has another hard link, which would keep the keys', 'Remove that link.');
  const bytes = readFileSync(location);
  if (!isUtf8(bytes)) refuse('it is not UTF-8 text', 'Save it as UTF-8.');
  if (bytes.toString() !== file.text) refuse('it has changed since it was read', 'Run the command again.');
}

/** Whole or not at all, and with no backup: that would be a copy of the keys. */
export function rewrite(own: Rewrite): void {
  checkRewritable(own);
  const { mode, uid, gid } = statSync(own.location);
  writeFileAtomically(own.location, own.text);
  const mayOwn = process.getuid?.() === 0 || (process.getuid?.() === uid && process.getgroups?.().includes(gid));
  if (mayOwn) chownSync(own.location, uid, gid);
  chmodSync(own.location, mode & 0o777);
}
