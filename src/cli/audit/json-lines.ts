/** Records come a page at a time, as JSON lines that the server has masked. They are passed on without being parsed. */
import { VERSION } from '../../version.ts';

export const linesOf = (page: string): string[] => page.split('\n').slice(0, -1);

/** The last member of an envelope that is written around such lines. */
export const metadata = (command: string): string => `"metadata":${JSON.stringify({ command, version: VERSION })}`;

/** Settles once the text has left this process. A failed write ends the process, in `main.ts`. */
export const print = (text: string): Promise<void> =>
  new Promise((written) => process.stdout.write(text, (error) => error || written()));
