import { createWriteStream, openSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { InputOf } from '../../admin/perform.ts';
import { codeOf, invalid, messageOf } from '../../errors.ts';
import type { Cli } from '../command.ts';
import { printable } from '../output.ts';
import { withProgress } from '../progress.ts';
import { grouped } from '../words.ts';
import { CSV_HEADING, csvRow } from './csv.ts';
import { linesOf, metadata, print } from './json-lines.ts';

export type ExportFlags = InputOf<'audit.export'> & { format: 'jsonl' | 'csv'; output?: string };

interface Format {
  readonly first: string;
  row(line: string, index: number): string;
  readonly last: string;
}

const FORMATS = {
  jsonl: { first: '', row: (line) => `${printable(line)}\n`, last: '' },
  csv: { first: CSV_HEADING, row: (line) => csvRow(JSON.parse(line)), last: '' },
  envelope: {
    first: '{"ok":true,"data":{"records":[',
    row: (line, index) => `${index > 0 ? ',' : ''}${printable(line)}`,
    last: `]},${metadata('audit export')}}\n`,
  },
} satisfies Record<string, Format>;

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
