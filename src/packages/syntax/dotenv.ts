import type { TextFile } from '../source/text-file.ts';
import type { Tree } from './tree.ts';

/** Node's own reader gives no positions. A quoted value may span lines; a bare one ends at ` #`. */
const ASSIGNMENT =
  /^[ \t\uFEFF]{0,64}(?:export[ \t]{1,64})?([A-Za-z_][\w.-]{0,255})[ \t]{0,64}=[ \t]{0,64}(?:"((?:[^"\\]|\\[\s\S]){0,16384})"|'([^']{0,16384})'|`([^`]{0,16384})`|(.*))/dgm;

export function parseDotenv(file: TextFile): Tree {
  const entries = Array.from(file.text.matchAll(ASSIGNMENT), (match): [string, Tree] => {
    const group = match.findLastIndex((part) => part !== undefined);
    const written = match[group] as string;
    const start = match.indices?.[group]?.[0] as number;
    const text = group === 5 ? (written.split(/(?:^|\s)#/, 1)[0] as string).trimEnd() : written;
    // Readers of these files differ on what a backslash means, so such a value is not taken for certain.
    const end = text.includes('\\') ? undefined : start + text.length;
    return [match[1] as string, { kind: 'string', file, text, start, end, entries: [] }];
  });
  return { kind: 'map', file, text: '', start: 0, end: undefined, entries };
}
