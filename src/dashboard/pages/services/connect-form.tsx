import { useState } from 'react';
import type { Agent, Service } from '../../api/types.ts';
import { go, linkTo } from '../../router.ts';
import { Card } from '../../ui/card.tsx';
import { Command } from '../../ui/command.tsx';
import { CheckField, LinesField, SelectField, TextField } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Destination } from './destination.tsx';
import { IssuerFields } from './issuer-fields.tsx';
import { SlotFields } from './slot-fields.tsx';
import { submitConnection } from './submit-connection.ts';
import { KINDS, ValueFields } from './value-fields.tsx';

interface Props {
  service: Service | undefined;
  /** What a link names. */
  host: string | undefined;
  asker: string | undefined;
  agents: readonly Agent[];
}

export function ConnectForm({ service, host, asker, agents }: Props) {
  const [kind, setKind] = useState<string>(service?.kind ?? (service?.oauth ? 'oauth2' : 'static'));
  if (!KINDS[kind]) return <Command text={`standin connect ${service?.id}`} />;
  const kinds = service ? ['static', ...(service.oauth ? ['oauth2'] : [])] : Object.keys(KINDS);
  const moreHosts = service && (
    <TextField label="More hosts" name="hosts" hint="They get the key too, beside those above." />
  );
  return (
    <>
      <Destination service={service} host={host} />
      <Card>
        <div className="pad">
          <Form
            submit="Connect"
            onCancel={() => go(linkTo('services'))}
            onSubmit={(field) => submitConnection(field, kind, service, host)}
          >
            <div className="split">
              <TextField label="Name" name="name" placeholder="acme" defaultValue={service?.id} required />
              {kinds.length > 1 && kinds.includes(kind) && (
                <SelectField label="Kind" value={kind} onChange={({ target }) => setKind(target.value)}>
                  {kinds.map((own) => (
                    <option key={own} value={own}>
                      {KINDS[own]}
                    </option>
                  ))}
                </SelectField>
              )}
            </div>
            {!service && !host && (
              <TextField
                label="Hosts"
                name="hosts"
                placeholder="api.acme.com"
                hint="Only these get the key."
                required
              />
            )}
            {/* An AWS key is of little use at only the one host that the catalog lists. */}
            {kind === 'aws' && moreHosts}
            {kind === 'oauth2' && <IssuerFields service={service} />}
            <ValueFields key={kind} kind={kind} label="Key" />
            {!service && kind !== 'aws' && <SlotFields />}
            <AgentChoices agents={agents} asker={asker} />
            <details>
              <summary>More settings</summary>
              <div className="stack">
                {kind !== 'aws' && moreHosts}
                <div className="split">
                  <TextField label="Paths" name="paths" placeholder="/v1/*" hint="The key is used only on these." />
                  <TextField
                    label="Variables"
                    name="env"
                    placeholder={service?.env[0] ?? 'ACME_API_KEY'}
                    hint="What the key stands for."
                  />
                </div>
                <TextField label="Maximum age in days" name="maxAgeDays" type="number" min={1} />
                <LinesField label="Extra CA" name="upstreamCa" hint="A PEM certificate to trust for these hosts." />
                <CheckField label="The hosts may be private or loopback addresses" name="allowPrivate" />
              </div>
            </details>
          </Form>
        </div>
      </Card>
    </>
  );
}

function AgentChoices({ agents, asker }: Pick<Props, 'agents' | 'asker'>) {
  if (agents.length === 0)
    return (
      <TextField label="Grant to a new agent" name="agents" placeholder="bot" hint="You can also do this later." />
    );
  return (
    <fieldset className="choices">
      <legend>Grant to</legend>
      {agents.map(({ name }) => (
        <CheckField key={name} label={name} name="agents" value={name} defaultChecked={name === asker} />
      ))}
    </fieldset>
  );
}
