import { contenders } from './contenders/index.ts';
import { median } from './median.ts';
import type { Samples } from './rounds.ts';
import type { Sample } from './sample.ts';
import type { Metric, Workload } from './workloads.ts';

/** A core this busy is taken to be full. */
const FULL = 0.9;
/** A share of the proxy's core above this, spent on something else, disturbs the figures. */
const DISTURBED = 0.1;

export interface Figure {
  unit: string;
  median: number;
  min: number;
  max: number;
}

export interface Row {
  contender: string;
  figures: Figure[];
  /** Of the first figure: the median of each round's own ratio. */
  ratioToSquid?: number;
  ratioToRival?: number;
  proxyCpu?: number;
  loadCoreCpu: number;
  /** Reasons to doubt the figures. */
  warnings: string[];
  /** Reasons for the benchmark to fail. */
  errors: string[];
  samples: Sample[];
}

export interface Summary {
  workload: string;
  title: string;
  rows: Row[];
  /** The credential proxy with the best first figure, or Standin itself where only its variations run. */
  rival: string | undefined;
  /** Contenders that do not speak the workload's protocol. */
  unable: string[];
}

export function summarize(workload: Workload, all: Samples, unable: string[]): Summary {
  const valuesOf = (metric: Metric, samples: Sample[]) =>
    samples.map((sample, round) => (sample.proven > 0 ? metric.of(sample, all.get('direct')?.[round]) : Number.NaN));
  const firstValues = (contender: string) => valuesOf(workload.metrics[0], all.get(contender) ?? []);
  const ratio = (contender: string, peer: string | undefined) =>
    peer && all.has(peer) && contender !== 'direct'
      ? median(firstValues(contender).map((value, round) => value / (firstValues(peer)[round] ?? Number.NaN)))
      : undefined;
  const merit = (contender: string) => median(firstValues(contender)) * (workload.metrics[0].lowerIsBetter ? -1 : 1);
  const [rival = workload.baseline] = contenders
    .filter(({ name, credentialProxy }) => credentialProxy && !Number.isNaN(merit(name)))
    .map(({ name }) => name)
    .sort((a, b) => merit(b) - merit(a));

  const rows = [...all].map(([contender, samples]): Row => {
    const proxies = samples.flatMap((sample) => sample.proxy ?? []);
    const figures = workload.metrics.map((metric) => figure(metric.unit, valuesOf(metric, samples)));
    const row: Row = {
      contender,
      figures,
      ratioToSquid: ratio(contender, 'squid'),
      ratioToRival: ratio(contender, rival),
      proxyCpu: proxies.length > 0 ? median(proxies.map(({ cpu }) => cpu)) : undefined,
      loadCoreCpu: median(samples.map(({ loadCoreCpu }) => loadCoreCpu)),
      warnings: [],
      errors: [],
      samples,
    };
    judgeReplies(row);
    if (contender === 'standin') judgeLimits(row, workload.metrics);
    if (!workload.load.once) judgeConditions(row, workload);
    return row;
  });
  return { workload: workload.name, title: workload.title, rows, rival, unable };
}

function judgeReplies({ contender, samples, warnings, errors }: Row): void {
  const faults = contender.startsWith('standin') ? errors : warnings;
  if (samples.some(({ proven }) => proven === 0)) faults.push('a round ended with no proven reply');
  const failed = samples.reduce((sum, sample) => sum + sample.failed, 0);
  const first = samples.find((sample) => sample.firstFailure)?.firstFailure;
  if (failed > 0) faults.push(`${failed} failed, not counted. First: ${first}`);
}

function judgeLimits({ figures, errors }: Row, metrics: Metric[]): void {
  metrics.forEach(({ limit, unit }, index) => {
    if (limit !== undefined && (figures[index]?.max ?? 0) >= limit) errors.push(`not under ${limit} ${unit}`);
  });
}

function judgeConditions({ samples, proxyCpu, loadCoreCpu, warnings }: Row, { saturates }: Workload): void {
  if (proxyCpu === undefined) return;
  const disturbed = samples.filter(({ proxy }) => proxy && proxy.coreCpu - proxy.cpu > DISTURBED).length;
  if (disturbed > 0) warnings.push(`other work shared the proxy's core in ${disturbed} of ${samples.length} rounds`);
  if (!saturates) return;
  if (proxyCpu < FULL) warnings.push('the proxy did not fill its core, so its CPU was not the bottleneck');
  if (loadCoreCpu >= FULL) warnings.push('the load core was full, so the proxy may be faster than this');
}

function figure(unit: string, values: number[]): Figure {
  return { unit, median: median(values), min: Math.min(...values), max: Math.max(...values) };
}
