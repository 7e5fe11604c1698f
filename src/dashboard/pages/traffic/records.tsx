import type { AuditRecord } from '../../api/types.ts';
import { day, duration, fullTime, hostOf, hourAndMinute, plural, timeOfDay } from '../../format.ts';
import { OUTCOMES } from '../../outcomes.ts';
import { Status } from '../../ui/badge.tsx';
import { type Column, Table } from '../../ui/table.tsx';

export function Outcome({ record: { outcome, status, refusedBy, approval } }: { record: AuditRecord }) {
  if (outcome === 'in_flight' && approval) return <Status tone="info">Held</Status>;
  if (outcome === 'forwarded' && status) return <Status tone={refusedBy ? 'plain' : 'good'}>{status}</Status>;
  return <Status tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].label}</Status>;
}

export function What({ record }: { record: AuditRecord }) {
  if (record.kind === 'summary') return `${plural(record.count ?? 0, 'more refusal')}: ${record.code}`;
  return (
    <>
      <span className="method">{record.action ?? record.method}</span>
      {record.target ?? hostOf(record)}
      <span className="muted">{record.path}</span>
    </>
  );
}

const when = (time: string): string =>
  day(time) === day(Date.now()) ? timeOfDay(time) : `${day(time)} ${hourAndMinute(time)}`;

interface Props {
  records: readonly AuditRecord[];
  linkOf(record: AuditRecord): string;
  /** For a card beside others. */
  brief?: boolean;
}

export function Records({ records, linkOf, brief }: Props) {
  const columns: (Column<AuditRecord> | false)[] = [
    {
      title: 'Time',
      width: 120,
      className: 'muted',
      cell: ({ time }) => (
        <time dateTime={time} title={fullTime(time)}>
          {when(time)}
        </time>
      ),
    },
    !brief && {
      title: 'By',
      width: 140,
      cell: ({ agent, actor }) => agent ?? actor ?? <span className="muted">Unknown</span>,
    },
    { title: 'Result', width: 100, cell: (record) => <Outcome record={record} /> },
    {
      title: 'Request',
      className: 'mono what',
      cell: (record) => (
        <a className="row-link" href={linkOf(record)}>
          <What record={record} />
        </a>
      ),
    },
    !brief && { title: 'Service', width: 120, className: 'extra muted', cell: ({ secrets }) => secrets.join(', ') },
    !brief && {
      title: 'Took',
      width: 84,
      className: 'extra end muted',
      cell: ({ ms }) => ms !== undefined && duration(ms),
    },
  ];
  return (
    <div className="records">
      <Table
        rows={records}
        columns={columns.filter((column) => column !== false)}
        keyOf={({ id }) => id}
        whenEmpty="No requests yet."
      />
    </div>
  );
}
