import { parseArgs } from 'node:util';

/** `--records N`: how long a trail to measure on. */
export function parseRecordsOption(): number {
  const records = Number(parseArgs({ options: { records: { type: 'string', default: '5000000' } } }).values.records);
  if (!Number.isSafeInteger(records) || records < 1) throw new Error('--records takes a whole number above zero.');
  return records;
}
