import { useState } from 'react';
import { change } from '../../api/queries.ts';
import { useMayChange } from '../../api/session.ts';
import type { AuditRecord, Rule } from '../../api/types.ts';
import { Card } from '../../ui/card.tsx';
import { Command } from '../../ui/command.tsx';
import { CheckField } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Notice } from '../../ui/notice.tsx';
import { type Remedy, remedyFor } from './remedy.ts';

const asYaml = (rule: Rule): string =>
  Object.entries(rule)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${Array.isArray(value) ? `[${value}]` : value}`)
    .join('\n');

export function Fix({ record }: { record: AuditRecord }) {
  const mayChange = useMayChange();
  const remedy = mayChange ? remedyFor(record) : undefined;
  const [done, setDone] = useState(false);
  if (!record.fix) return null;
  if (done) return <Notice tone="good" title="Done. It holds from the agent's next request." />;
  const advice = record.fix.startsWith('standin ') ? <Command text={record.fix} /> : <p>{record.fix}</p>;
  return (
    <Card title="Fix">
      <div className="pad">
        {remedy ? <Offer remedy={remedy} method={record.method} onDone={() => setDone(true)} /> : advice}
      </div>
    </Card>
  );
}

function Offer({ remedy, method, onDone }: { remedy: Remedy; method: string | null; onDone(): void }) {
  const [narrow, setNarrow] = useState(true);
  if (remedy.kind === 'link')
    return (
      <a className="button primary" href={remedy.link}>
        {remedy.label}
      </a>
    );
  const { agent } = remedy;
  if (remedy.kind === 'grant')
    return (
      <Form submit="Grant" onSubmit={() => change('agent.grant', { agent, secret: remedy.secret }).then(onDone)}>
        <p>
          Let <strong>{agent}</strong> use <strong>{remedy.secret}</strong>, until you revoke it.
        </p>
      </Form>
    );
  const narrowable = method && method !== 'CONNECT' && remedy.rule.action === 'allow' ? method : undefined;
  const rule = { ...remedy.rule, methods: narrowable && narrow ? [narrowable] : undefined };
  return (
    <Form submit="Add this rule" onSubmit={() => change('agent.allow', { agent, rule }).then(onDone)}>
      <p>
        Add a rule for <strong>{agent}</strong>, after those of its policy. The agent chose this host.
      </p>
      <pre>{asYaml(rule)}</pre>
      {rule.private && <Notice tone="warn" title="This opens an address on your own machine or network." />}
      {narrowable && (
        <CheckField label={`Only ${narrowable} requests`} checked={narrow} onChange={() => setNarrow(!narrow)} />
      )}
    </Form>
  );
}
