import type { OutputOf } from '../../admin/perform.ts';
import type { AuditRecord } from '../../audit/record.ts';
import type { Summary, Tally } from '../../audit/summary.ts';
import { formatHost } from '../../policy/hosts.ts';
import { asOneWord } from '../agent-text.ts';
import { type Cell, facts, paint, printable, table } from '../output.ts';
import { describeUse, grouped, minuteOf } from '../words.ts';

const place = ({ host, port }: AuditRecord): string =>
  host === null ? '' : formatHost({ host, port: port ?? undefined });

function what(record: AuditRecord): string {
  if (record.kind === 'summary') return `${record.count} more like this`;
  if (record.action) return `${record.action} ${record.target}`;
  return `${record.method ?? ''} ${place(record)}${asOneWord(record.path ?? '')}`.trim();
}

export function auditRow(record: AuditRecord): Cell[] {
  const { outcome, code, status, leaked, echoed, secrets } = record;
  const result = [status, code ?? outcome, leaked && 'LEAKED KEY', echoed && 'scrubbed'].filter(Boolean).join(' ');
  const style = leaked || outcome === 'refused' || outcome === 'failed' ? 'red' : record.refusedBy ? 'yellow' : 'green';
  const time = record.time.slice(0, 19).replace('T', ' ');
  return [
    time,
    record.id,
    record.agent ?? record.actor ?? record.source,
    { text: result, style },
    secrets.join(', ') || '-',
    what(record),
  ];
}

export const auditTable = (records: readonly AuditRecord[]): string =>
  table(['TIME (UTC)', 'ID', 'WHO', 'RESULT', 'SECRETS', 'WHAT'], records.map(auditRow), 'No records.');

/** The record is the same before and after an approval, until the request ends. */
const mayBeHeld = ({ outcome, approval }: AuditRecord): boolean => outcome === 'in_flight' && Boolean(approval);

/** Says first whose decision it was. */
function verdict(record: AuditRecord): string {
  const { outcome, status, code, refusedBy, secrets } = record;
  if (mayBeHeld(record)) return `It waits for approval ${record.approval}, or has it and is still under way.`;
  if (refusedBy === 'standin') return `Standin refused it (${code}). Nothing was sent.`;
  if (refusedBy === 'api') {
    const key = secrets.length > 0 ? `It may have rejected the key ${secrets.join(', ')}.` : 'No key was sent.';
    return `Standin forwarded it, and the API refused it with ${status}. ${status === 401 || status === 403 ? key : ''}`.trim();
  }
  return {
    forwarded: `Standin forwarded it${status === null ? '' : `, and the API answered ${status}`}.`,
    failed: `It failed${code ? ` (${code})` : ''}.`,
    tunneled: 'Standin passed the connection on undecrypted.',
    answered: 'Standin answered it itself. Nothing was sent.',
    aborted: 'It was cut off before the reply ended.',
    changed: 'The change was made.',
    interrupted: 'Its outcome is not known.',
    in_flight: 'It is still under way.',
    refused: '',
  }[outcome];
}

export function auditDetails(record: AuditRecord): string {
  return facts({
    Id: record.id,
    Time: record.time,
    Agent: record.agent,
    By: record.actor,
    From: record.source,
    What: what(record) + (record.query ? `?${asOneWord(record.query)}` : ''),
    Result: verdict(record),
    Why: record.reason,
    Fix: record.fix,
    Rule: record.rule,
    [mayBeHeld(record) ? 'If approved' : 'Sent']: record.unsent ? undefined : record.uses?.map(describeUse).join(', '),
    Scrubbed: record.echoed && `${record.echoed.join(', ')}, which the API sent back`,
    'Leaked key': record.leaked && {
      text: `The agent itself holds ${record.leaked.join(', ')}. Rotate it.`,
      style: 'red',
    },
    Took: record.ms === undefined ? undefined : `${record.ms} ms`,
  });
}

const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export function summaryView(summary: Summary): string {
  const { total, outcomes, attention } = summary;
  const seen = Object.keys(outcomes).sort() as AuditRecord['outcome'][];
  const tally = <Row extends Tally>(heading: string, rows: readonly Row[], name: (row: Row) => Cell): string =>
    table(
      [heading, 'REQUESTS', ...seen.map((outcome) => outcome.toUpperCase())],
      rows.map((row) => [name(row), grouped(row.total), ...seen.map((outcome) => grouped(row.outcomes[outcome] ?? 0))]),
      '',
    );
  const notes = [
    ...attention.leaked.map(
      (row) => `${row.agent} holds the key ${row.secret} itself, and tried ${row.host}. Rotate it.`,
    ),
    ...attention.echoed.map((row) => `${row.host} sent ${row.secret} back to ${row.agent}. It was scrubbed.`),
    ...attention.newlyRefused.map((row) => `${row.agent} is newly refused at ${row.host} (${row.code}).`),
  ];
  return [
    `${grouped(total)} requests from ${minuteOf(summary.since)} to ${minuteOf(summary.until)} UTC.`,
    notes.map((note) => paint('yellow', printable(note))).join('\n'),
    tally('AGENT', summary.agents, ({ agent }) => agent ?? '(no token)'),
    tally('HOST', summary.hosts, ({ host }) => (host === '*' ? '(other hosts)' : host)),
    tally('SECRET', summary.secrets, ({ secret }) => secret),
    tally('FROM (UTC)', summary.series, ({ time }) => minuteOf(time)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function retentionView({ held, wouldDelete, ...limits }: OutputOf<'audit.retention'>): string {
  if (wouldDelete > 0)
    return `That would delete ${grouped(wouldDelete)} records. Nothing was changed. To go ahead, add --no-dry-run.`;
  return facts({
    'Kept for': `${limits.maxAgeDays} days`,
    Records: grouped(held.records),
    Refusals: `${megabytes(held.refusalBytes)} of ${limits.maxRefusalMegabytes} MB`,
    'All others': `${megabytes(held.bytes)} of ${limits.maxMegabytes} MB`,
  });
}

export function pruneView({ dryRun, records, lanes }: OutputOf<'audit.prune'>): string {
  if (records === 0) return 'No records are due.';
  const rows = lanes.map((cut) => [cut.lane, grouped(cut.records), megabytes(cut.bytes), minuteOf(cut.upTo)]);
  const ending = dryRun
    ? `Would delete ${grouped(records)} records. Nothing was changed. To delete them, add --no-dry-run.`
    : `Deleted ${grouped(records)} records.`;
  return `${table(['WHAT', 'RECORDS', 'SIZE', 'UP TO (UTC)'], rows, '')}\n${ending}`;
}
