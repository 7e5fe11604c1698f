import type { Summary } from '../../api/types.ts';
import { compact, count, day, hourAndMinute, plural } from '../../format.ts';
import { sharesOf, type Tally } from '../../outcomes.ts';
import { Status } from '../../ui/badge.tsx';

const DAY_MS = 86_400_000;
const MAX_BARS = 64;
const LABELS = 5;

/** Every step of the range, with the quiet ones filled in, and neighbours joined where there are too many to draw. */
function barsOf({ since, until, stepSeconds, series }: Summary): (Tally & { time: number })[] {
  const [first, last, given] = [Date.parse(since), Date.parse(until), stepSeconds * 1000];
  const step = given * Math.ceil((last - first) / given / MAX_BARS);
  const start = first - (first % step);
  const bars = Array.from({ length: Math.ceil((last - start) / step) }, (_, index) => ({
    time: start + index * step,
    total: 0,
    outcomes: {} as Record<string, number>,
  }));
  for (const { time, total, outcomes } of series) {
    const bar = bars[Math.floor((Date.parse(time) - start) / step)];
    if (!bar) continue;
    bar.total += total;
    for (const [name, number] of Object.entries(outcomes)) bar.outcomes[name] = (bar.outcomes[name] ?? 0) + number;
  }
  return bars;
}

/** A round number with a whole half. */
function ceilingOf(most: number): number {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(Math.max(most, 1) / 3)));
  return Math.max(1, Math.ceil(most / unit)) * unit;
}

export function Chart({ summary }: { summary: Summary }) {
  const bars = barsOf(summary);
  const most = Math.max(...bars.map(({ total }) => total));
  const top = ceilingOf(most);
  const label = Date.parse(summary.until) - Date.parse(summary.since) > 2 * DAY_MS ? day : hourAndMinute;
  const every = Math.ceil(bars.length / LABELS);
  const words = `Requests over time: ${count(summary.total)} in all, and ${count(most)} in the busiest period`;
  return (
    <div className="chart" role="img" aria-label={words}>
      <div className="scale">
        <span>{compact(top)}</span>
        <span>{compact(top / 2)}</span>
        <span>0</span>
      </div>
      <div className="bars">
        {bars.map((bar, index) => (
          <div key={bar.time} className="bar">
            {sharesOf(bar).map((share) => (
              <i key={share.label} className={share.tone} style={{ height: `${(100 * share.count) / top}%` }} />
            ))}
            <Tip bar={bar} late={index > bars.length / 2} />
          </div>
        ))}
      </div>
      <div className="times">
        {bars.map(({ time }, index) => (
          <span key={time}>{index % every === Math.floor(every / 2) && label(time)}</span>
        ))}
      </div>
    </div>
  );
}

const Tip = ({ bar, late }: { bar: Tally & { time: number }; late: boolean }) => (
  <div className={late ? 'tip late' : 'tip'}>
    <p className="muted">{`From ${day(bar.time)}, ${hourAndMinute(bar.time)}`}</p>
    <strong>{plural(bar.total, 'request')}</strong>
    {sharesOf(bar).map((share) => (
      <p key={share.label}>
        <Status tone={share.tone}>{share.label}</Status>
        {count(share.count)}
      </p>
    ))}
  </div>
);
