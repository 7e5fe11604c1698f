import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { invalid } from '../../errors.ts';
import { isProgram } from '../../launch/confine/paths.ts';

/** Quoted or bare text that a shell would also take literally. */
const WORD = /(?:'[^']*'|"[^"$`\\]*"|[^\s'"$`\\|&;<>()])+/g;

/** Splits at spaces outside quotes. What a shell would act on is refused, not passed on as an argument. */
export function wordsOf(line: string): string[] {
  const words = line.match(WORD) ?? [];
  if (words.length > 0 && line.replace(WORD, '').trim() === '' && !words.some((word) => word.startsWith('~')))
    return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  throw invalid(
    'usage',
    '--command takes a program and its arguments, and no shell is there to expand or pipe them.',
    `Put special characters in single quotes, or name a shell: --command "sh -c 'a | b'"`,
  );
}

/** Links are not followed: a shim needs its own name, and an upgrade moves what a link points at. */
export function findProgram(name: string, path = ''): string {
  const folders = path.split(delimiter).filter(isAbsolute);
  const found = (name.includes('/') ? [resolve(name)] : folders.map((folder) => join(folder, name))).find(isProgram);
  if (found) return found;
  throw invalid('program_not_found', `There is no program "${name}" that can be run.`, 'Give its full path.');
}
