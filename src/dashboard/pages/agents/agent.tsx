import { change, useRead } from '../../api/queries.ts';
import type { Agent } from '../../api/types.ts';
import { go, linkTo } from '../../router.ts';
import { Action, DialogAction } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Command } from '../../ui/command.tsx';
import { Facts } from '../../ui/facts.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { Relative } from '../../ui/time.tsx';
import { Recent } from '../traffic/recent.tsx';
import { AllowedHosts } from './allowed-hosts.tsx';
import { Grants } from './grants.tsx';
import { launchCommand } from './launch-command.ts';
import { PolicyField } from './policy-field.tsx';

export function AgentPage({ name }: { name: string }) {
  const query = useRead('agent.show', { agent: name });
  const badge = query.data?.disabled && <Badge tone="warn">Disabled</Badge>;
  return (
    <Page title={name} parent="Agents" badge={badge} actions={query.data && <Actions {...query.data} />}>
      <Loaded query={query}>
        {(agent) => (
          <div className="split aside">
            <div className="stack">
              <Grants agent={agent.name} />
              <AllowedHosts agent={agent} />
              <Recent filter={{ agent: agent.name }} />
            </div>
            <div className="stack">
              <Card title="Launch" hint="In a sandbox whose only way out is the proxy.">
                <div className="pad">
                  <Command text={launchCommand(agent.name)} label="Copy the launch command" />
                </div>
              </Card>
              <Settings {...agent} />
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

const Settings = ({ name: agent, policy, createdAt }: Agent) => (
  <Card
    title="Settings"
    actions={
      <DialogAction
        label="Change policy"
        look="small"
        title={`Change the policy of ${agent}`}
        run={(field) => change('agent.policy', { agent, policy: field('policy') }).then(() => 'Changed the policy.')}
      >
        <PolicyField initial={policy} />
      </DialogAction>
    }
  >
    <Facts
      items={{
        Policy: (
          <a className="link" href={linkTo(`policies/${policy}`)}>
            {policy}
          </a>
        ),
        Created: <Relative time={createdAt} />,
      }}
    />
  </Card>
);

function Actions({ name: agent, disabled }: Agent) {
  const remove = async () => {
    await change('agent.remove', { agent });
    go(linkTo('agents'));
    return `Removed ${agent}.`;
  };
  return (
    <>
      <DialogAction label="Remove" look="quiet" title={`Remove ${agent}?`} danger run={remove}>
        <p>Its token and grants are deleted. Its secrets and audit records stay.</p>
      </DialogAction>
      <DialogAction
        label="Replace token"
        title={`Replace the token of ${agent}?`}
        danger
        run={() => change('agent.rotate-token', { agent }).then(() => 'Replaced the token.')}
      >
        <p>Its running copies are cut off at once, and must be launched again.</p>
      </DialogAction>
      {disabled ? (
        <Action
          label="Enable"
          look="primary"
          run={() => change('agent.enable', { agent }).then(() => `Enabled ${agent}.`)}
        />
      ) : (
        <Action label="Disable" run={() => change('agent.disable', { agent }).then(() => `Disabled ${agent}.`)} />
      )}
    </>
  );
}
