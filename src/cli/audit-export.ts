import { createWriteStream, existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { InputOf, OutputOf } from '../admin/perform.ts';
import { codeOf, invalid, messageOf, StandinError } from '../errors.ts';
import { writeFileAtomically } from '../home.ts';
import { VERSION } from '../version.ts';
import { CSV_HEADING, csvRow } from './audit-csv.ts';
import type { Cli } from './command.ts';
import { printable } from './output.ts';
import { grouped, withProgress } from './progress.ts';

const POLL_MS = 1000;

export type ExportFlags = InputOf<'audit.export'> & { format: 'jsonl' | 'csv'; output?: string };

interface Format {
  readonly first: string;
  row(line: string, index: number): string;
  readonly last: string;
}

const metadata = (command: string): string => `"metadata":${JSON.stringify({ command, version: VERSION })}`;

const FORMATS = {
  jsonl: { first: '', row: (line) => `${printable(line)}\n`, last: '' },
  csv: { first: CSV_HEADING, row: (line) => csvRow(JSON.parse(line)), last: '' },
  envelope: {
    first: '{"ok":true,"data":{"records":[',
    row: (line, index) => `${index > 0 ? ',' : ''}${printable(line)}`,
    last: `]},${metadata('audit export')}}\n`,
  },
} satisfies Record<string, Format>;

const linesOf = (text: string): string[] => text.split('\n').slice(0, -1);

/** A page at a time, and no faster than it is read. The server has masked each page. */
export async function exportRecords({ format: name, output: path, ...filter }: ExportFlags, cli: Cli): Promise<void> {
  const file = path === undefined ? undefined : resolve(path);
  if (cli.output.json && !file && name === 'csv')
    throw invalid('usage', 'CSV cannot go into the --json envelope.', 'Add --output FILE, or leave out --json.');
  const format: Format = FORMATS[cli.output.json && !file ? 'envelope' : name];
  let page = await cli.call('audit.export', filter);
  let records = 0;
  async function* chunks(show: (text: string) => void): AsyncGenerator<string> {
    yield format.first;
    for (;;) {
      yield linesOf(page.lines)
        .map((line) => format.row(line, records++))
        .join('');
      show(`Exported ${grouped(records)} records`);
      if (!page.next) break;
      page = await cli.call('audit.export', { ...filter, ...page.next });
    }
    yield format.last;
  }
  if (!file) {
    return withProgress(!process.stdout.isTTY, async (show) => {
      for await (const chunk of chunks(show)) await print(chunk);
    });
  }
  const stream = createWriteStream(file, { fd: createFile(file) });
  try {
    await withProgress(true, (show) => pipeline(chunks(show), stream));
  } catch (error) {
    // Half an export would pass for a whole one.
    rmSync(file, { force: true });
    throw error;
  }
  cli.output.result({ file, records }, () => `Exported ${grouped(records)} records to ${printable(file)}.`);
}

function createFile(file: string): number {
  try {
    return openSync(file, 'wx', 0o600);
  } catch (error) {
    throw codeOf(error) === 'EEXIST'
      ? invalid('file_exists', `${file} exists, and an export never replaces a file.`, 'Choose another name.')
      : invalid('file_unwritable', `${file} cannot be written: ${messageOf(error)}`, 'Check the folder and its disk.');
  }
}

/** Settles once the text has left this process. A failed write ends the process, in `main.ts`. */
const print = (text: string): Promise<void> =>
  new Promise((written) => process.stdout.write(text, (error) => error || written()));

/** The reader pulls, so the server keeps nothing for it. The cursor moves only after the records are handed on. */
export async function shipRecords(cursorFile: string | undefined, { call, output }: Cli): Promise<never> {
  let cursor = cursorFile === undefined ? undefined : readCursor(cursorFile);
  const row = (line: string): string =>
    FORMATS.jsonl.row(output.json ? `{"ok":true,"data":${line},${metadata('audit ship')}}` : line);
  for (let reached = false; ; ) {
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
