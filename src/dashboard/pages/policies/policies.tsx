import type { OutputOf } from '../../../admin/perform.ts';
import { usePolicies } from '../../api/queries.ts';
import { count } from '../../format.ts';
import { linkTo } from '../../router.ts';
import { ActionLink } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Few } from '../../ui/facts.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { NameLink } from '../../ui/tile.tsx';

const COLUMNS: Column<OutputOf<'policy.list'>['policies'][number]>[] = [
  { title: 'Name', width: 190, cell: ({ name }) => <NameLink name={name} href={linkTo(`policies/${name}`)} /> },
  { title: 'Description', className: 'extra muted', cell: ({ description }) => description },
  { title: 'Agents', width: 220, className: 'extra', cell: ({ agents }) => <Few items={agents} /> },
  {
    title: 'Default',
    width: 76,
    cell: (own) => <Badge tone={own.default === 'allow' ? 'warn' : 'plain'}>{own.default}</Badge>,
  },
  { title: 'Rules', width: 72, className: 'end muted', cell: ({ rules }) => count(rules.length) },
];

export const PoliciesPage = () => (
  <Page title="Policies" actions={<ActionLink label="New policy" look="primary" href={linkTo('new-policy')} />}>
    <Card>
      <Loaded query={usePolicies()}>
        {({ policies }) => <Table rows={policies} columns={COLUMNS} keyOf={({ name }) => name} />}
      </Loaded>
    </Card>
  </Page>
);
