import type { Match } from '../../redact/matcher.ts';
import type { TextFile } from '../source/text-file.ts';
import type { Hit } from './findings.ts';

/** Under the admin API's limit on a body, once in base64. */
const WINDOW_BYTES = 4 * 1024 * 1024;
/** More than the longest value takes when escaped. */
const OVERLAP_BYTES = 256 * 1024;

/** The text goes to the vault, because the vault's values never come here. */
export async function checkVaulted(
  files: readonly TextFile[],
  find: (bytes: Buffer) => Promise<readonly Match[]>,
): Promise<Hit[]> {
  const bytes = Buffer.concat(files.map(({ text }) => Buffer.from(`${text}\0`)));
  const matches: Match[] = [];
  for (let from = 0; from === 0 || from + OVERLAP_BYTES < bytes.length; from += WINDOW_BYTES - OVERLAP_BYTES) {
    for (const match of await find(bytes.subarray(from, from + WINDOW_BYTES)))
      matches.push({ ...match, start: from + match.start, end: from + match.end });
  }
  const hits: Hit[] = [];
  let [index, read, start, covered] = [0, 0, 0, 0];
  for (const match of matches.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (match.start < covered) continue;
    // From a place among the bytes of all files to one among the characters of one.
    start += bytes.toString('utf8', read, match.start).length;
    [read, covered] = [match.start, match.end];
    while (start > (files[index] as TextFile).text.length) start -= (files[index++] as TextFile).text.length + 1;
    hits.push({
      rule: 'vaulted-value',
      spot: { file: files[index] as TextFile, start },
      value: bytes.toString('utf8', match.start, match.end),
      message: `The vault knows this as "${match.owner}".`,
    });
  }
  return hits;
}
