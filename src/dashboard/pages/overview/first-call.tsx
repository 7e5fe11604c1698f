import { Check } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAgents, useSecrets } from '../../api/queries.ts';
import type { AuditRecord } from '../../api/types.ts';
import { hostOf } from '../../format.ts';
import { linkTo } from '../../router.ts';
import { ActionLink } from '../../ui/action.tsx';
import { Status } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Command } from '../../ui/command.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { launchCommand } from '../agents/launch-command.ts';

const Step = ({ title, done, children }: { title: string; done: boolean; children: ReactNode }) => (
  <li>
    <span className={done ? 'mark good' : 'mark'}>{done && <Check aria-label="Done" />}</span>
    <div className="stack tight">
      <h3>{title}</h3>
      {children}
    </div>
  </li>
);

/** For an installation that has seen no request. It stays until the operator has seen the first one arrive. */
export function FirstCall({ record, onDone }: { record: AuditRecord | undefined; onDone(): void }) {
  const secrets = useSecrets().data?.secrets ?? [];
  const agent = useAgents().data?.agents.find((own) => own.secrets.length > 0);
  const hosts = secrets.find(({ name }) => name === agent?.secrets[0])?.hosts;
  const host = hosts?.find((own) => /^[\w.:-]+$/.test(own)) ?? 'HOST';
  return (
    <Page title="Overview" width="narrow">
      <div className="welcome">
        <h2>Three steps to a first call</h2>
        <p className="muted">Your agent holds the word “placeholder”. Standin puts the real key in on the way out.</p>
      </div>
      <Card>
        <ol className="steps">
          <Step title="Connect a service" done={secrets.length > 0}>
            <p className="muted">Store a key, bound to the hosts that may get it.</p>
            <div className="row">
              {secrets.length === 0 && <ActionLink label="Connect a service" look="primary" href={linkTo('connect')} />}
            </div>
          </Step>
          <Step title="Grant it to an agent" done={agent !== undefined}>
            <p className="muted">An agent reaches only the services that it is granted.</p>
            <div className="row">
              {secrets.length > 0 && !agent && (
                <ActionLink label="Go to agents" look="primary" href={linkTo('agents')} />
              )}
            </div>
          </Step>
          <Step title="Make a call" done={record !== undefined}>
            <Command text={launchCommand(agent?.name ?? 'AGENT', `curl https://${host}/`)} />
            <div role="status">
              {record ? (
                <Notice tone={record.outcome === 'forwarded' ? 'good' : 'warn'} title="The first call has arrived">
                  <a className="link" href={linkTo('traffic', { id: record.id })}>
                    {record.method} {hostOf(record)}
                    {record.path}
                  </a>
                </Notice>
              ) : (
                <p className="muted pulse">
                  <Status tone="info">Waiting for the first call…</Status>
                </p>
              )}
            </div>
          </Step>
        </ol>
      </Card>
      {record && (
        <div className="row end">
          <button type="button" className="button primary" onClick={onDone}>
            Show the overview
          </button>
        </div>
      )}
    </Page>
  );
}
