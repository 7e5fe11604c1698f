import pino, { type Logger } from 'pino';
import type { Redactor } from './redact/redactor.ts';

export type Log = Logger;

/** What may wait for a reader that has stopped. Beyond it lines are dropped, so that a stuck pipe never delays a request. */
const MAX_WAITING_BYTES = 4 * 1024 * 1024;

/** JSON lines on standard error. Each is masked whole, so no field and no level can go around the redactor. */
export function createLog(redactor: Redactor, level: string, sink?: { write(line: string): void }): Log {
  const destination =
    sink ?? pino.destination({ dest: 2, sync: false, maxLength: MAX_WAITING_BYTES }).on('error', () => {});
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => destination.write(`${redactor.stringify(JSON.parse(line))}\n`) },
  );
}
