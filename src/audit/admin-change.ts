import { StandinError } from '../errors.ts';
import type { Audit } from './audit.ts';
import type { Entry } from './record.ts';

/** Gives the record's id once it is written. A change that cannot be recorded must not be made. */
export function beginChange(audit: Audit, entry: Entry): Promise<number> {
  return new Promise<number>((resolve, reject) => {
    const id = audit.begin(entry, (error) => {
      if (!error) return resolve(id);
      const failure = notRecorded(error);
      // The write may have failed only after this entry, which would then stay in flight.
      endChange(audit, id, failure.message);
      reject(failure);
    });
  });
}

export function endChange(audit: Audit, id: number, failure?: string): void {
  audit.end(id, failure === undefined ? { outcome: 'changed' } : { outcome: 'failed', reason: failure });
}

function notRecorded(error: Error): StandinError {
  const message = `The change was not made, because its audit record could not be written: ${error.message}`;
  return new StandinError(503, 'audit_unavailable', message, "Check the disk that holds Standin's data.");
}
