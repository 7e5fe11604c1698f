import type { AuditRecord } from '../../audit/record.ts';
import { printable } from '../output.ts';

const COLUMNS = [
  ...['id', 'time', 'kind', 'agent', 'source', 'method', 'host', 'port', 'path', 'query', 'outcome', 'status', 'ms'],
  ...['refusedBy', 'code', 'reason', 'rule', 'secrets', 'uses', 'tools', 'approval', 'echoed', 'leaked'],
  ...['actor', 'action', 'target', 'count'],
] as (keyof AuditRecord)[];

/** Where a spreadsheet would begin a formula: at the start of a cell, or after a semicolon, at which many split. */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(record: AuditRecord, column: keyof AuditRecord): string {
  const value =
    column === 'uses'
      ? record.uses?.map(({ secret, version, slot }) => `${secret} v${version} ${slot}`)
      : record[column];
  if (value === undefined || value === null || typeof value === 'number') return String(value ?? '');
  const text = printable(Array.isArray(value) ? value.join(', ') : String(value));
  return `"${text.replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

export const CSV_HEADING = `${COLUMNS.join()}\r\n`;

export const csvRow = (record: AuditRecord): string => `${COLUMNS.map((column) => cell(record, column)).join()}\r\n`;
