import { KeyRound } from 'lucide-react';
import { useSecrets } from '../../api/queries.ts';
import type { Secret } from '../../api/types.ts';
import { linkTo } from '../../router.ts';
import { ActionLink } from '../../ui/action.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/empty.tsx';
import { Few } from '../../ui/facts.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { NameLink } from '../../ui/tile.tsx';
import { Relative } from '../../ui/time.tsx';
import { Health } from './health.tsx';

const COLUMNS: Column<Secret>[] = [
  { title: 'Name', cell: ({ name }) => <NameLink name={name} href={linkTo(`services/${name}`)} /> },
  { title: 'Hosts', className: 'extra mono muted', cell: ({ hosts }) => <Few items={hosts} most={1} /> },
  { title: 'Agents', className: 'extra', cell: ({ agents }) => <Few items={agents} /> },
  { title: 'Status', width: 104, cell: (secret) => <Health secret={secret} /> },
  { title: 'Version', width: 72, className: 'extra end muted', cell: ({ version }) => version },
  {
    title: 'Last used',
    width: 92,
    className: 'end muted',
    cell: ({ lastUsedAt }) => (lastUsedAt ? <Relative time={lastUsedAt} /> : 'Never'),
  },
];

export const ServicesPage = () => (
  <Page title="Services" actions={<ActionLink label="Connect a service" look="primary" href={linkTo('connect')} />}>
    <Card>
      <Loaded query={useSecrets()}>
        {({ secrets }) =>
          secrets.length > 0 ? (
            <Table rows={secrets} columns={COLUMNS} keyOf={({ name }) => name} />
          ) : (
            <Empty icon={KeyRound} title="No services yet">
              Connect one to store its key. Nobody can read a key back, here or anywhere else.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  </Page>
);
