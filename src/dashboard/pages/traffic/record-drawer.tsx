import { useRead } from '../../api/queries.ts';
import type { AuditRecord } from '../../api/types.ts';
import { duration, fullTime } from '../../format.ts';
import { OUTCOMES } from '../../outcomes.ts';
import { linkTo } from '../../router.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { Chips, Facts } from '../../ui/facts.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Fix } from './fix.tsx';
import { What } from './records.tsx';

export const RecordDrawer = ({ id, onClose }: { id: string; onClose(): void }) => (
  <Dialog title="Record" kind="drawer" onClose={onClose}>
    <Loaded query={useRead('audit.show', { id })}>{(record) => <Details record={record} />}</Loaded>
  </Dialog>
);

function Details({ record }: { record: AuditRecord }) {
  const { agent, outcome, status, reason, echoed, leaked, uses, unsent, ms } = record;
  return (
    <div className="stack">
      <pre className="request-line">
        <What record={record} />
        {record.query && <span className="muted">?{record.query}</span>}
      </pre>
      {reason && (
        <Notice tone={outcome === 'refused' || outcome === 'failed' ? 'warn' : 'plain'} title={reason}>
          <code>{record.code}</code>
        </Notice>
      )}
      {leaked && leaked.length > 0 && (
        <Notice tone="bad" title={`The agent itself sent the real value of ${leaked.join(', ')}.`}>
          It got the key somewhere outside Standin. Rotate it as compromised.
        </Notice>
      )}
      {echoed && echoed.length > 0 && (
        <Notice tone="warn" title={`The API sent back ${echoed.join(', ')}.`}>
          The agent got asterisks in its place.
        </Notice>
      )}
      <Fix record={record} />
      <Facts
        items={{
          Outcome: [OUTCOMES[outcome].label, status && `HTTP ${status}`].filter(Boolean).join(', '),
          Agent: agent && (
            <a className="link" href={linkTo(`agents/${agent}`)}>
              {agent}
            </a>
          ),
          By: record.actor,
          Rule: record.rule ?? (record.kind === 'request' && <span className="muted">None matched</span>),
          [unsent ? 'Not sent' : 'Secrets']: uses?.length
            ? uses.map(({ secret, version, slot }) => (
                <p key={secret + slot}>
                  <a className="link" href={linkTo(`services/${secret}`)}>
                    {secret}
                  </a>{' '}
                  version {version} <span className="muted">in</span> <code>{slot}</code>
                </p>
              ))
            : null,
          Tools: record.tools?.length ? <Chips items={record.tools} /> : null,
          Approval: record.approval && <code>{record.approval}</code>,
          Began: fullTime(record.time),
          Took: ms !== undefined && duration(ms),
          From: record.source && <code>{record.source}</code>,
          Id: <code>{record.id}</code>,
        }}
      />
    </div>
  );
}
