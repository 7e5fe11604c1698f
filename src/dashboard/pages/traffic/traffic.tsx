import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Activity, Pause, Play } from 'lucide-react';
import { useState } from 'react';
import type { InputOf } from '../../../admin/perform.ts';
import { call } from '../../api/call.ts';
import { LIVE } from '../../api/queries.ts';
import { rangeOf, startOf } from '../../ranges.ts';
import { go, linkTo, type Params } from '../../router.ts';
import { Status } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/empty.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { Filters } from './filters.tsx';
import { RecordDrawer } from './record-drawer.tsx';
import { Records } from './records.tsx';

const PAGE_SIZE = 50;

/** The server checks each value, and its complaint is shown in the list's place. */
function inputFor({ agent, host, secret, version, outcome, code, flag, kind, before, range }: Params) {
  const within = rangeOf(range);
  return {
    ...{ agent, host, secret, outcome, code, flag, before },
    kind: kind === 'all' ? undefined : (kind ?? 'request'),
    version: version ? Number(version) : undefined,
    since: within && startOf(within),
    limit: PAGE_SIZE,
  } as InputOf<'audit.list'>;
}

export function TrafficPage({ params: { id, ...filter } }: { params: Params }) {
  const [paused, setPaused] = useState(false);
  // Rows must not move away under someone who is stepping through them.
  const [held, setHeld] = useState(false);
  const live = !paused && !held && !filter.before && !id;
  const query = useQuery({
    queryKey: ['audit.list', 'traffic', filter],
    queryFn: () => call('audit.list', inputFor(filter)),
    placeholderData: keepPreviousData,
    refetchInterval: live && LIVE,
    refetchOnWindowFocus: live,
  });
  const linkWith = (more: Params) => linkTo('traffic', { ...filter, ...more });
  const records = query.data?.records ?? [];
  const state = (
    <span className={live ? 'muted pulse' : 'muted'}>
      <Status tone={live ? 'good' : 'plain'}>{live ? 'Live' : 'Paused'}</Status>
    </span>
  );
  const toggle = !filter.before && (
    <button type="button" className="button" onClick={() => setPaused(!paused)}>
      {paused ? <Play /> : <Pause />}
      {paused ? 'Resume' : 'Pause'}
    </button>
  );
  return (
    <Page title="Traffic" width="full" badge={state} actions={toggle}>
      <Filters filter={filter} />
      <div
        onFocusCapture={({ target }) => setHeld(target.matches('.row-link:focus-visible'))}
        onBlurCapture={() => setHeld(false)}
      >
        <Card>
          <Loaded query={query}>
            {() =>
              records.length > 0 ? (
                <Records records={records} linkOf={(record) => linkWith({ id: record.id })} />
              ) : (
                <Empty icon={Activity} title={Object.keys(filter).length > 0 ? 'Nothing matches' : 'No requests yet'}>
                  Requests show here as agents make them.
                </Empty>
              )
            }
          </Loaded>
        </Card>
      </div>
      <div className="row end">
        {filter.before && (
          <a className="button" href={linkWith({ before: undefined })}>
            Back to the newest
          </a>
        )}
        {records.length === PAGE_SIZE && (
          <a className="button" href={linkWith({ before: records.at(-1)?.id })} onClick={() => scrollTo(0, 0)}>
            Older
          </a>
        )}
      </div>
      {id && <RecordDrawer key={id} id={id} onClose={() => go(linkWith({}))} />}
    </Page>
  );
}
