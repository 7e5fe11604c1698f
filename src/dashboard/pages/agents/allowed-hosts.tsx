import { change } from '../../api/queries.ts';
import type { Agent, Rule } from '../../api/types.ts';
import { wordsIn } from '../../format.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Card } from '../../ui/card.tsx';
import { CheckField, TextField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';
import { type Column, Table } from '../../ui/table.tsx';

const termsOf = ({ methods, tools, limit, action, private: isPrivate }: Rule): string =>
  [methods?.join(', ') ?? 'Any method', tools?.join(', '), limit, isPrivate && 'private', action !== 'allow' && action]
    .filter(Boolean)
    .join(' · ');

export function AllowedHosts({ agent: { name: agent, allow } }: { agent: Agent }) {
  const add = async (field: Fields) => {
    const [host, methods] = [field('host').trim(), wordsIn(field('methods'))];
    const terms = { methods: methods.length > 0 ? methods : undefined, private: field('private') ? true : undefined };
    await change('agent.allow', { agent, rule: { host, action: 'allow', ...terms } });
    return `Allowed ${host}.`;
  };
  const columns: Column<Rule>[] = [
    { title: 'Host', className: 'mono wrap', cell: ({ host, path = '' }) => host + path },
    { title: 'Terms', className: 'muted', cell: termsOf },
    {
      title: '',
      width: 92,
      className: 'end',
      cell: ({ host }) => (
        <DialogAction
          label="Remove"
          name={`Remove ${host}`}
          look="quiet small"
          title={`Stop allowing ${host}?`}
          danger
          run={() => change('agent.disallow', { agent, host }).then(() => `Removed ${host}.`)}
        >
          <p>Every rule in this list for that host is removed.</p>
        </DialogAction>
      ),
    },
  ];
  const actions = (
    <DialogAction label="Allow a host" look="small" title={`Allow a host for ${agent}`} submit="Allow" run={add}>
      <TextField label="Host" name="host" placeholder="docs.acme.example" required />
      <TextField label="Methods" name="methods" placeholder="GET, HEAD" hint="Leave it empty for all." />
      <CheckField label="It may be a private or loopback address" name="private" />
    </DialogAction>
  );
  return (
    <Card title="Also allowed" actions={actions}>
      <Table
        rows={allow}
        columns={columns}
        keyOf={(rule) => JSON.stringify(rule)}
        whenEmpty="Only its services, and what its policy allows."
      />
    </Card>
  );
}
