import { ArrowRight } from 'lucide-react';
import { useState } from 'react';
import type { OutputOf } from '../../../admin/perform.ts';
import { call } from '../../api/call.ts';
import { useAction } from '../../api/queries.ts';
import { count, fullTime, hostOf, plural } from '../../format.ts';
import { LAST_DAY, LAST_HOUR, LAST_WEEK, rangeOf, startOf } from '../../ranges.ts';
import { linkTo } from '../../router.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Skeleton } from '../../ui/loaded.tsx';
import { Failure, Notice } from '../../ui/notice.tsx';

type Replay = OutputOf<'policy.replay'>;
type Fate = Replay['changes'][number]['after'];

const TONES: Record<Fate, Tone> = {
  allow: 'good',
  approve: 'info',
  tunnel: 'good',
  limit: 'warn',
  deny: 'bad',
  unknown: 'plain',
};
const MAX_SHOWN = 50;

/** On request and not on each key, since a replay reads every record in its range. */
export function Impact({ draft }: { draft: string | undefined }) {
  const [range, setRange] = useState<string>(LAST_DAY.id);
  const replay = useAction((input: { draft: string; range: string }) =>
    call('policy.replay', { draft: input.draft, since: startOf(rangeOf(input.range) ?? LAST_DAY) }),
  );
  const isCurrent = replay.variables?.draft === draft && replay.variables?.range === range;
  return (
    <Card title="What it would change" hint="Recorded requests are tried against the draft.">
      <div className="row find pad">
        <select aria-label="Range" value={range} onChange={({ target }) => setRange(target.value)}>
          {[LAST_HOUR, LAST_DAY, LAST_WEEK].map(({ id, words }) => (
            <option key={id} value={id}>{`Last ${words}`}</option>
          ))}
        </select>
        <button
          type="button"
          className="button"
          disabled={!draft || replay.isPending}
          onClick={() => draft && replay.mutate({ draft, range })}
        >
          Replay
        </button>
      </div>
      {replay.isPending && <Skeleton />}
      {isCurrent && replay.error && (
        <div className="pad">
          <Failure error={replay.error} />
        </div>
      )}
      {isCurrent && replay.data && <Changes {...replay.data} />}
    </Card>
  );
}

const Changes = ({ requests, changed, changes, complete, until, agents }: Replay) => (
  <ul className="changes">
    <li className="stack tight" aria-live="polite">
      <p>
        <strong>{`${changed > 0 ? count(changed) : 'None'} of ${plural(requests, 'request')} would end differently`}</strong>
        <span className="muted"> for {agents.join(', ') || 'any agent'}.</span>
      </p>
      {!complete && <Notice tone="warn" title={`Only requests up to ${fullTime(until)} could be read in time.`} />}
    </li>
    {changes.slice(0, MAX_SHOWN).map((change) => (
      <li key={change.requestId}>
        <a className="mono" href={linkTo('traffic', { id: change.requestId })}>
          <span className="muted">{change.method}</span> {hostOf(change)}
        </a>
        <p className="row">
          <Badge tone={TONES[change.before]}>{change.before}</Badge>
          <ArrowRight aria-label="becomes" />
          <Badge tone={TONES[change.after]}>{change.after}</Badge>
          <span className="muted">{`${count(change.count)} by ${change.agent}${change.rule ? `, rule ${change.rule}` : ''}`}</span>
        </p>
      </li>
    ))}
    {changes.length > MAX_SHOWN && <li className="muted">Rarer changes are listed by: standin policy replay</li>}
  </ul>
);
