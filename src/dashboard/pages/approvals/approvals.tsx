import { Hand } from 'lucide-react';
import { useApprovals } from '../../api/queries.ts';
import { count } from '../../format.ts';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/empty.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { ApprovalCard } from './approval-card.tsx';

const MAX_SHOWN = 50;

export function ApprovalsPage() {
  const query = useApprovals();
  const approvals = query.data?.approvals ?? [];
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
            approvals
              .slice(0, MAX_SHOWN)
              .map((own, place) => <ApprovalCard key={own.id} approval={own} place={place} />)
          )
        }
      </Loaded>
      {approvals.length > MAX_SHOWN && (
        <p className="muted">{count(approvals.length - MAX_SHOWN)} more wait behind these.</p>
      )}
    </Page>
  );
}
