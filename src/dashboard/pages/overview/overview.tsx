import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../../api/call.ts';
import { LIVE, useRead } from '../../api/queries.ts';
import type { Summary } from '../../api/types.ts';
import { LAST_DAY, RANGES, type Range, rangeOf, startOf } from '../../ranges.ts';
import { linkTo, type Params } from '../../router.ts';
import { Card } from '../../ui/card.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Page } from '../../ui/page.tsx';
import { Attention } from './attention.tsx';
import { Chart } from './chart.tsx';
import { FirstCall } from './first-call.tsx';
import { Ranking } from './ranking.tsx';
import { Totals } from './totals.tsx';

export function OverviewPage({ params }: { params: Params }) {
  const range = rangeOf(params.range) ?? LAST_DAY;
  const [guiding, setGuiding] = useState(false);
  const latest = useRead('audit.list', { kind: 'request', limit: 1 }, { refetchInterval: guiding && LIVE, gcTime: 0 });
  const summary = useQuery({
    queryKey: ['audit.summary', range.id],
    queryFn: () => call('audit.summary', { since: startOf(range), top: 8 }),
    placeholderData: keepPreviousData,
    enabled: !guiding,
  });
  if (latest.data?.records.length === 0 && !guiding) setGuiding(true);
  if (guiding) return <FirstCall record={latest.data?.records[0]} onDone={() => setGuiding(false)} />;

  const choices = (
    <div className="segments">
      {RANGES.map(({ id }) => (
        <a key={id} href={linkTo('', { range: id })} aria-current={id === range.id || undefined}>
          {id}
        </a>
      ))}
    </div>
  );
  return (
    <Page title="Overview" actions={choices}>
      <Loaded query={latest}>
        {() => <Loaded query={summary}>{(data) => <Figures summary={data} range={range} />}</Loaded>}
      </Loaded>
    </Page>
  );
}

function Figures({ summary, range }: { summary: Summary; range: Range }) {
  const traffic = (filter: Params) => linkTo('traffic', { ...filter, range: range.id });
  return (
    <>
      <Card>
        <Totals summary={summary} traffic={traffic} />
        <Chart summary={summary} />
      </Card>
      <Attention summary={summary} traffic={traffic} />
      <div className="split">
        <Ranking title="Top agents" by="agent" rows={summary.agents} traffic={traffic} />
        <Ranking title="Top hosts" by="host" rows={summary.hosts} traffic={traffic} />
      </div>
    </>
  );
}
