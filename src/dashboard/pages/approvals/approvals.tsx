import { Hand } from 'lucide-react';
import { LIVE, useRead } from '../../api/queries.ts';
import { count } from '../../format.ts';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/empty.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { ApprovalCard } from './approval-card.tsx';

const MAX_SHOWN = 50;

export function ApprovalsPage() {
  const query = useRead('approval.queue', { previews: MAX_SHOWN }, { refetchInterval: LIVE, gcTime: 0 });
  const { waiting = 0, oldest: approvals = [] } = query.data ?? {};
  return (
    <Page title="Approvals" width="narrow">
      <Loaded query={query}>
        {() =>
          approvals.length === 0 ? (
            <Card>
              <Empty icon={Hand} title="Nothing is waiting">
                A request waits here when a rule of its agent's policy has <code>action: approve</code>.
              </Empty>
            </Card>
          ) : (
            approvals.map((own, place) => <ApprovalCard key={own.id} approval={own} place={place} />)
          )
        }
      </Loaded>
      {waiting > MAX_SHOWN && <p className="muted">{count(waiting - MAX_SHOWN)} more wait behind these.</p>}
    </Page>
  );
}
