import { change } from '../../api/queries.ts';
import type { Secret } from '../../api/types.ts';
import { compact, fullTime } from '../../format.ts';
import { linkTo } from '../../router.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Relative } from '../../ui/time.tsx';

type Version = Secret['versions'][number];

export function Versions({ secret: { name, version: current, versions } }: { secret: Secret }) {
  const state = ({ number, barred }: Version) => {
    if (number === current) return <Badge tone="good">In use</Badge>;
    if (barred === 'compromised') return <Badge tone="bad">Compromised</Badge>;
    if (barred) return <Badge>Barred</Badge>;
    return (
      <DialogAction
        label="Roll back"
        name={`Roll back to version ${number}`}
        look="quiet small"
        title={`Roll ${name} back to version ${number}?`}
        run={() => change('secret.rollback', { name, to: number }).then(() => `Rolled back to version ${number}.`)}
      >
        <p>Its value is copied to a new version, which agents use from their next request.</p>
      </DialogAction>
    );
  };
  const users = ({ number, usedBy }: Version) =>
    usedBy.map(({ agent, requests, last }) => (
      <p key={agent} title={`Last on ${fullTime(last)}`}>
        <a className="link" href={linkTo('traffic', { agent, secret: name, version: String(number) })}>
          {agent}
        </a>{' '}
        <span className="muted">{compact(requests)}</span>
      </p>
    ));
  const columns: Column<Version>[] = [
    {
      title: 'Version',
      width: 104,
      cell: ({ number, restoredFrom }) => (
        <>
          v{number} {restoredFrom && <span className="muted">from v{restoredFrom}</span>}
        </>
      ),
    },
    { title: 'Set', width: 100, className: 'extra muted', cell: ({ createdAt }) => <Relative time={createdAt} /> },
    {
      title: 'Who used it',
      className: 'wrap',
      cell: (own) =>
        own.usedBy.length > 0 ? <div className="users">{users(own)}</div> : <span className="muted">Nobody</span>,
    },
    { title: '', width: 124, className: 'end', cell: state },
  ];
  return (
    <Card title="Versions">
      <Table rows={versions.toReversed()} columns={columns} keyOf={({ number }) => number} />
    </Card>
  );
}
