import type { OutputOf } from '../../../admin/perform.ts';
import { change, useAgents, useRead, useSecrets } from '../../api/queries.ts';
import { fromNow, RANGES, rangeOf } from '../../ranges.ts';
import { linkTo } from '../../router.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Few } from '../../ui/facts.tsx';
import { Options, SelectField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { NameLink } from '../../ui/tile.tsx';
import { Relative } from '../../ui/time.tsx';

type Permission = OutputOf<'agent.permissions'>['permissions'][number];
type Side = { agent: string; secret?: undefined } | { secret: string; agent?: undefined };

const SERVICE_COLUMNS: Column<Permission>[] = [
  { title: 'Service', cell: ({ secret }) => <NameLink name={secret} href={linkTo(`services/${secret}`)} /> },
  { title: 'Hosts', className: 'extra mono muted', cell: ({ hosts }) => <Few items={hosts} most={1} /> },
];

const AGENT_COLUMNS: Column<Permission>[] = [
  { title: 'Agent', cell: ({ agent }) => <NameLink name={agent} href={linkTo(`agents/${agent}`)} /> },
  { title: 'Policy', className: 'extra muted', cell: ({ policy }) => policy },
];

const GRANT_COLUMNS: Column<Permission>[] = [
  {
    title: 'Expires',
    width: 124,
    className: 'muted',
    cell: ({ status, expiresAt }) =>
      status !== 'active' ? <Badge>{status}</Badge> : expiresAt ? <Relative time={expiresAt} /> : 'Never',
  },
  {
    title: '',
    width: 92,
    className: 'end',
    cell: ({ agent, secret }) => (
      <DialogAction
        label="Revoke"
        name={`Revoke ${secret} from ${agent}`}
        look="quiet small"
        title={`Revoke ${secret} from ${agent}?`}
        danger
        run={() => change('agent.revoke', { agent, secret }).then(() => `Revoked ${secret} from ${agent}.`)}
      >
        <p>Its calls that use this key end at once.</p>
      </DialogAction>
    ),
  },
];

/** The grants of one agent, or of one secret. */
export function Grants(side: Side) {
  const query = useRead('agent.permissions', side);
  const columns = [...(side.agent ? SERVICE_COLUMNS : AGENT_COLUMNS), ...GRANT_COLUMNS];
  const grant = async (field: Fields) => {
    const { agent = field('other'), secret = field('other') } = side;
    const range = rangeOf(field('range'));
    await change('agent.grant', { agent, secret, expiresAt: range && fromNow(range) });
    return `Granted ${secret} to ${agent}.`;
  };
  const add = (
    <DialogAction
      label="Grant"
      look="small"
      title={side.agent ? `Grant to ${side.agent}` : `Grant ${side.secret}`}
      run={grant}
    >
      {side.agent ? <ServiceChoice /> : <AgentChoice />}
      <SelectField label="For how long" name="range">
        <option value="">Until it is revoked</option>
        {RANGES.map(({ id, words }) => (
          <option key={id} value={id}>{`The next ${words}`}</option>
        ))}
      </SelectField>
    </DialogAction>
  );
  return (
    <Card title={side.agent ? 'Services' : 'Who may use it'} actions={add}>
      <Loaded query={query}>
        {({ permissions }) => (
          <Table
            rows={permissions}
            columns={columns}
            keyOf={(own) => `${own.agent} ${own.secret}`}
            whenEmpty="Nothing is granted yet."
          />
        )}
      </Loaded>
    </Card>
  );
}

const ServiceChoice = () => <Choice label="Service" items={useSecrets().data?.secrets} />;
const AgentChoice = () => <Choice label="Agent" items={useAgents().data?.agents} />;

const Choice = ({ label, items = [] }: { label: string; items: readonly { name: string }[] | undefined }) => (
  <SelectField label={label} name="other" required hint={items.length === 0 && 'There is none yet.'}>
    <option value="">Choose…</option>
    <Options values={items.map(({ name }) => name)} />
  </SelectField>
);
