import type { TextFile } from '../source/text-file.ts';

export interface Line {
  readonly text: string;
  readonly start: number;
  /** Inside a fenced block. */
  readonly code: boolean;
}

export interface Row {
  readonly cells: readonly string[];
  readonly start: number;
}

export interface Section {
  readonly heading: string;
  /** All but the tables. */
  readonly lines: Line[];
  /** Each with its heading row first. */
  readonly tables: Row[][];
}

/** Longer lines are data, such as an inline image. */
const LONGEST_LINE = 2000;

/** Without emphasis, code marks or a link's target. */
export const plain = (text: string): string =>
  text
    .replace(/\[([^[\]]*)\]\([^()]*\)/g, '$1')
    .replace(/\\?\*|`|<\/?(?:b|strong|code|br ?\/?)>/g, '')
    .trim();

export const codeSpans = (text: string): string[] =>
  Array.from(text.matchAll(/`([^`]+)`/g), (span) => span[1] as string);

function rowOf({ text, start }: Omit<Line, 'code'>): Row {
  const inner = text.trim().replace(/^\||(?<!\\)\|$/g, '');
  return { cells: inner.split(/(?<!\\)\|/).map((cell) => cell.trim()), start };
}

const isRule = (text: string): boolean => /^[\s|:-]+$/.test(text) && text.includes('|') && text.includes('-');

/** As much of Markdown as a service table needs: headings, fences and pipe tables. */
export function sectionsOf(file: TextFile): Section[] {
  let section: Section = { heading: '', lines: [], tables: [] };
  const sections = [section];
  let table: Row[] | undefined;
  let code = false;
  for (const line of file.lines()) {
    const { text } = line;
    if (text.length > LONGEST_LINE || text.trim() === '') continue;
    const heading = code ? undefined : /^ {0,3}#{1,6}\s(.*)/.exec(text)?.[1];
    if (heading !== undefined || !text.includes('|')) table = undefined;
    if (/^\s*(```|~~~)[^`]*$/.test(text)) code = !code;
    else if (heading !== undefined) {
      section = { heading: plain(heading), lines: [], tables: [] };
      sections.push(section);
    } else if (!code && isRule(text)) {
      // With only a blank line between two tables, the second one's heading was taken for a row of the first.
      const above = table ? table.pop() : rowOf(section.lines.pop() ?? line);
      table = above ? [above] : [];
      section.tables.push(table);
    } else if (table) table.push(rowOf(line));
    else section.lines.push({ ...line, code });
  }
  return sections;
}
