import { change, useRead } from '../../api/queries.ts';
import type { Secret } from '../../api/types.ts';
import { plural } from '../../format.ts';
import { go, linkTo } from '../../router.ts';
import { Action, DialogAction } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { Grants } from '../agents/grants.tsx';
import { Recent } from '../traffic/recent.tsx';
import { Binding } from './binding.tsx';
import { troubleOf } from './health.tsx';
import { Rotate } from './rotate.tsx';
import { Versions } from './versions.tsx';

export function ServicePage({ name }: { name: string }) {
  const query = useRead('secret.show', { name });
  const trouble = query.data && troubleOf(query.data);
  const badge = query.data?.disabled && <Badge tone="warn">Disabled</Badge>;
  return (
    <Page title={name} parent="Services" badge={badge} actions={query.data && <Actions secret={query.data} />}>
      {trouble && (
        <Notice tone={trouble.tone} title={`This key is ${trouble.label.toLowerCase()}`}>
          {trouble.cause}
        </Notice>
      )}
      <Loaded query={query}>
        {(secret) => (
          <div className="split aside">
            <div className="stack">
              <Grants secret={secret.name} />
              <Versions secret={secret} />
              <Recent filter={{ secret: secret.name }} />
            </div>
            <Binding secret={secret} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ secret }: { secret: Secret }) {
  const { name, versions, agents, disabled } = secret;
  const remove = async () => {
    await change('secret.remove', { name, dryRun: false });
    go(linkTo('services'));
    return `Removed ${name}.`;
  };
  const [verb, done] = disabled ? (['enable', 'Enabled'] as const) : (['disable', 'Disabled'] as const);
  return (
    <>
      <DialogAction label="Remove" look="quiet" title={`Remove ${name}?`} danger run={remove}>
        <p>
          This deletes {plural(versions.length, 'version')} for good
          {agents.length > 0 && `, and revokes it from ${agents.join(', ')}`}. The key still works at the service until
          you revoke it there.
        </p>
      </DialogAction>
      <Action
        label={disabled ? 'Enable' : 'Disable'}
        run={() => change(`secret.${verb}`, { name }).then(() => `${done} ${name}.`)}
      />
      <Rotate secret={secret} />
    </>
  );
}
