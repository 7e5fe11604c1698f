/** What an agent wrote, laid out so that on a terminal it cannot pass for Standin's own lines or change its order. */
import { RIGHT_TO_LEFT } from '../right-to-left.ts';
import { spellOut } from '../unseen.ts';
import { paint, printable } from './output.ts';

const REORDERING = new RegExp(RIGHT_TO_LEFT, 'gu');
const USUAL_COLUMNS = 80;
const BAR_CELLS = 2;

/** A URL or a name. With no blank of any kind, what a terminal wraps of it cannot look like a row of a table. */
export const asOneWord = (text: string): string => text.replace(/[^!-~]/g, spellOut);

/**
 * Each line behind a `|`. It is broken before the terminal would wrap it into a line with no bar, and goes on behind a
 * `:`. Right-to-left letters would turn the quotes and numbers between them around, and a terminal need not honour the
 * isolates that stop that on a page, so they are spelled out.
 */
export function quoted(text: string): string {
  // Piped into a pager, standard error is still the terminal.
  const columns = process.stdout.columns || process.stderr.columns || USUAL_COLUMNS;
  return text
    .split(/\r?\n/)
    .flatMap((line) =>
      piecesOf(printable(line).replace(REORDERING, spellOut), columns - BAR_CELLS).map(
        (piece, index) => `${paint('dim', index === 0 ? '|' : ':')} ${piece}`,
      ),
    )
    .join('\n');
}

/** Terminals disagree on which characters are two cells wide, so all that could be are counted so. */
function piecesOf(line: string, cells: number): string[] {
  const pieces = [''];
  let used = 0;
  for (const character of line) {
    const width = character <= '~' ? 1 : 2;
    if (used + width > cells) {
      pieces.push('');
      used = 0;
    }
    pieces[pieces.length - 1] += character;
    used += width;
  }
  return pieces;
}
