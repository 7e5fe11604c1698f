import { Bot } from 'lucide-react';
import { change, useAgents, useRead } from '../../api/queries.ts';
import type { Agent } from '../../api/types.ts';
import { count } from '../../format.ts';
import { go, linkTo } from '../../router.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Status } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/empty.tsx';
import { Few } from '../../ui/facts.tsx';
import { TextField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { NameLink } from '../../ui/tile.tsx';
import { PolicyField } from './policy-field.tsx';

async function create(field: Fields): Promise<string> {
  const { name } = await change('agent.add', { agent: field('name').trim(), policy: field('policy') || undefined });
  go(linkTo(`agents/${name}`));
  return `Created ${name}.`;
}

export function AgentsPage() {
  const query = useAgents();
  const tallies = useRead('audit.summary', { top: 1000 }).data?.agents;
  const requests = new Map(tallies?.map(({ agent, total }) => [agent, total]));
  const columns: Column<Agent>[] = [
    { title: 'Name', cell: ({ name }) => <NameLink name={name} href={linkTo(`agents/${name}`)} /> },
    { title: 'Services', className: 'extra', cell: ({ secrets }) => <Few items={secrets} most={3} /> },
    { title: 'Policy', className: 'extra muted', cell: ({ policy }) => policy },
    {
      title: 'Status',
      width: 104,
      cell: ({ disabled }) => <Status tone={disabled ? 'plain' : 'good'}>{disabled ? 'Disabled' : 'Active'}</Status>,
    },
    {
      title: 'Last 24h',
      width: 92,
      className: 'end muted',
      cell: ({ name }) => tallies && count(requests.get(name) ?? 0),
    },
  ];
  const add = (
    <DialogAction label="New agent" look="primary" title="New agent" submit="Create" run={create}>
      <TextField label="Name" name="name" placeholder="triage-bot" required />
      <PolicyField initial="connected-only" />
    </DialogAction>
  );
  return (
    <Page title="Agents" actions={add}>
      <Card>
        <Loaded query={query}>
          {({ agents }) =>
            agents.length > 0 ? (
              <Table rows={agents} columns={columns} keyOf={({ name }) => name} />
            ) : (
              <Empty icon={Bot} title="No agents yet">
                An agent has its own token, its own grants and a policy that says what else it may call.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
