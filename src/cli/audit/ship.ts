import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { OutputOf } from '../../admin/perform.ts';
import { invalid, StandinError } from '../../errors.ts';
import { writeFileAtomically } from '../../home.ts';
import type { Cli } from '../command.ts';
import { printable } from '../output.ts';
import { linesOf, metadata, print } from './json-lines.ts';

const POLL_MS = 1000;

/** The reader pulls, so the server keeps nothing for it. The cursor moves only after the records are handed on. */
export async function shipRecords(cursorFile: string | undefined, { call, output }: Cli): Promise<never> {
  let cursor = cursorFile === undefined ? undefined : readCursor(cursorFile);
  const row = (line: string): string =>
    `${printable(output.json ? `{"ok":true,"data":${line},${metadata('audit ship')}}` : line)}\n`;
  for (let reached = false; ;) {
    let page: OutputOf<'audit.feed'> | undefined;
    try {
      page = await call('audit.feed', { cursor });
    } catch (error) {
      if (!(reached && error instanceof StandinError && error.retriable)) throw error;
      output.note(`${error.message} Trying again.`);
    }
    reached = true;
    if (!page || page.cursor === cursor) {
      await sleep(POLL_MS);
      continue;
    }
    await print(linesOf(page.lines).map(row).join(''));
    cursor = page.cursor;
    if (cursorFile !== undefined) writeFileAtomically(cursorFile, `${cursor}\n`);
  }
}

function readCursor(file: string): number {
  if (!existsSync(file)) return 0;
  const text = readFileSync(file, 'utf8').trim();
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw invalid('invalid_cursor', `${file} is not a cursor file.`, 'Name a new file, to start from the oldest record.');
}
