import { useRead } from '../../api/queries.ts';
import { linkTo } from '../../router.ts';
import { Card } from '../../ui/card.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Records } from './records.tsx';

export function Recent({ filter }: { filter: { agent: string } | { secret: string } }) {
  const query = useRead('audit.list', { ...filter, kind: 'request', limit: 6 });
  const all = (
    <a className="button quiet small" href={linkTo('traffic', filter)}>
      View all
    </a>
  );
  return (
    <Card title="Recent requests" actions={all}>
      <Loaded query={query}>
        {({ records }) => <Records brief records={records} linkOf={({ id }) => linkTo('traffic', { ...filter, id })} />}
      </Loaded>
    </Card>
  );
}
