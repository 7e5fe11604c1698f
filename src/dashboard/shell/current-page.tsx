import { Compass } from 'lucide-react';
import { AgentPage } from '../pages/agents/agent.tsx';
import { AgentsPage } from '../pages/agents/agents.tsx';
import { ApprovalsPage } from '../pages/approvals/approvals.tsx';
import { OverviewPage } from '../pages/overview/overview.tsx';
import { PoliciesPage } from '../pages/policies/policies.tsx';
import { NewPolicyPage, PolicyPage } from '../pages/policies/policy.tsx';
import { ConnectPage } from '../pages/services/connect.tsx';
import { OAuthPage } from '../pages/services/oauth.tsx';
import { ServicePage } from '../pages/services/service.tsx';
import { ServicesPage } from '../pages/services/services.tsx';
import { TrafficPage } from '../pages/traffic/traffic.tsx';
import type { Place } from '../router.ts';
import { Empty } from '../ui/empty.tsx';
import { Page } from '../ui/page.tsx';

export function CurrentPage({ section, item, params }: Place) {
  switch (section) {
    case '':
      return <OverviewPage params={params} />;
    case 'traffic':
      return <TrafficPage params={params} />;
    case 'approvals':
      return <ApprovalsPage />;
    case 'services':
      return item ? <ServicePage name={item} /> : <ServicesPage />;
    case 'connect':
      // What was typed for one host must not be kept for another.
      return <ConnectPage key={JSON.stringify(params)} params={params} />;
    case 'oauth':
      return <OAuthPage params={params} />;
    case 'agents':
      return item ? <AgentPage name={item} /> : <AgentsPage />;
    case 'policies':
      return item ? <PolicyPage name={item} /> : <PoliciesPage />;
    case 'new-policy':
      return <NewPolicyPage />;
    default:
      return (
        <Page title="Not found">
          <Empty icon={Compass} title="There is no such page">
            Check the address, or choose a page from the menu.
          </Empty>
        </Page>
      );
  }
}
