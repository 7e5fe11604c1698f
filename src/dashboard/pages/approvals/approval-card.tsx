import { useEffect, useState } from 'react';
import { change } from '../../api/queries.ts';
import type { Approval } from '../../api/types.ts';
import { plural } from '../../format.ts';
import { Action, DialogAction } from '../../ui/action.tsx';
import { Chips, Facts } from '../../ui/facts.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Tile } from '../../ui/tile.tsx';
import { useNow } from '../../ui/time.tsx';
import { inSentOrder } from '../../visible.ts';

const SETTLE_MS = 700;

/** An agent can withdraw a harmless request just as the operator clicks, so that another slides under the pointer. */
function useSettled(place: number): boolean {
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return settledAt === place;
}

function TimeLeft({ until }: { until: string }) {
  const seconds = Math.max(0, Math.round((Date.parse(until) - useNow(1000)) / 1000));
  return (
    <span className="muted">{`Expires in ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`}</span>
  );
}

export function ApprovalCard({ approval, place }: { approval: Approval; place: number }) {
  const { id, agent, method, url, rule, secrets, tools, headers, bodyPreview, bodyBytes, bodyTruncated } = approval;
  const settled = useSettled(place);
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return (
    <article className="card approval">
      <header>
        <h2 className="named">
          <Tile name={agent} />
          <span>{agent}</span>
        </h2>
      </header>
      <div className="stack pad">
        <p className="mono request-line">
          <strong>{method}</strong> {url}
        </p>
        <Facts
          items={{
            'Held by rule': rule,
            'Would carry': secrets.join(', ') || <span className="muted">No secret</span>,
            Tools: tools.length > 0 && <Chips items={tools} />,
          }}
        />
        {/* As it was sent. Parsing it to tidy it would hide a repeated key, and round a long number. */}
        {bodyPreview && <pre>{inSentOrder(bodyPreview)}</pre>}
        {bodyTruncated && (
          <Notice tone="warn" title={`The body has ${plural(bodyBytes, 'byte')}, and not all of it is shown.`} />
        )}
        <details>
          <summary>{plural(lines.length, 'header')}</summary>
          <pre>{inSentOrder(lines.join('\n'))}</pre>
        </details>
      </div>
      <footer className="row">
        <TimeLeft until={approval.expiresAt} />
        <div className="row">
          <DialogAction
            label="Deny"
            title={`Deny this request from ${agent}`}
            danger
            run={(field) => change('approval.deny', { id, reason: field('reason') || undefined }).then(() => 'Denied.')}
          >
            <TextField label="Reason" name="reason" hint="Optional. The agent is told." maxLength={1024} />
          </DialogAction>
          <Action
            label="Approve"
            look="primary"
            disabled={!settled}
            run={() => change('approval.approve', { id }).then(() => 'Approved.')}
          />
        </div>
      </footer>
    </article>
  );
}
