import pino, { type Logger } from 'pino';
import type { Redactor } from './redact/redactor.ts';

export type Log = Logger;

/** What may wait for a reader that has stopped. Beyond it lines are dropped, so that a stuck pipe never delays a request. */
const MAX_WAITING_BYTES = 4 * 1024 * 1024;

const LAST_LINES_MS = 500;

/** JSON lines on standard error. Each is masked whole, so no field and no level can go around the redactor. */
export function createLog(redactor: Redactor, level: string, sink?: { write(line: string): void }): Log {
  const destination = sink ?? standardError();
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

/** On exit pino would wait for a stuck reader for ever, and the server with it. */
function standardError(): { write(line: string): void } {
  let giveUpAt = Number.POSITIVE_INFINITY;
  const retryEAGAIN = (): boolean => Date.now() < giveUpAt;
  const destination = pino.destination({ dest: 2, sync: false, maxLength: MAX_WAITING_BYTES, retryEAGAIN });
  process.prependListener('exit', () => {
    giveUpAt = Date.now() + LAST_LINES_MS;
    try {
      destination.flushSync();
    } catch {
      destination.destroy();
    }
  });
  return destination.on('error', () => {});
}
