import type { Category } from '../audit/categories.ts';
import type { Counts } from '../audit/counters.ts';
import type { Core } from '../core.ts';
import { onDemand } from '../on-demand.ts';

const promClient = onDemand<typeof import('prom-client')>('prom-client');

/** Labels are the operator's names and the code's own words, never a host or a path. This bounds even those. */
const MAX_SERIES = 2000;

type Labels = Record<string, string>;

/** As prom-client's `getMetricsAsJSON` gives it, which is the one way to hand it sums that are already made. */
interface Metric {
  readonly name: string;
  readonly help: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly values: readonly { labels: Labels; value: number; metricName?: string }[];
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const gauge = (name: string, help: string, value: number): Metric => ({
  name,
  help,
  type: 'gauge',
  values: [{ labels: {}, value }],
});

/** Built anew for each scrape, from figures that are kept anyway. */
export async function renderMetrics(core: Core, load: object): Promise<{ type: string; body: string }> {
  const { audit, vault, redactor } = core;
  const held = await audit.figures();
  const { user, system } = process.cpuUsage();
  const metrics: Metric[] = [
    ...counters(held.counts),
    durations(held.counts),
    ...Object.entries(load).map(([key, value]) =>
      gauge(`standin_proxy_${snakeCase(key)}`, `What agents hold at this moment: ${key}.`, value),
    ),
    gauge('standin_secrets', 'Secrets in the vault.', vault.state.secret.size),
    gauge('standin_agents', 'Agents in the vault.', vault.state.agent.size),
    gauge('standin_audit_records', 'Records in the audit trail.', held.records),
    gauge('standin_audit_bytes', 'Size of the records that are not refusals.', held.bytes),
    gauge('standin_audit_refusal_bytes', 'Size of the records of refusals.', held.refusalBytes),
    gauge(
      'standin_audit_backlog_segments',
      'Journal files that the database has not taken. The counters leave their records out.',
      audit.backlog,
    ),
    gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
    { ...gauge('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6), type: 'counter' },
  ];
  const registry = promClient().AggregatorRegistry.aggregate([
    metrics.map((metric) => ({ ...metric, aggregator: 'sum' })),
  ]);
  return { type: registry.contentType, body: redactor.mask(await registry.metrics()) };
}

function counters({ records }: Counts): Metric[] {
  const counter = (name: string, help: string, labelsOf: (category: Category) => Labels[]): Metric => {
    const series = new Map<string, { labels: Labels; value: number }>();
    for (const [category, count] of records) {
      for (const own of labelsOf(category)) {
        const fits = series.size < MAX_SERIES || series.has(JSON.stringify(own));
        const labels = fits ? own : Object.fromEntries(Object.keys(own).map((label) => [label, '(other)']));
        const key = JSON.stringify(labels);
        series.set(key, { labels, value: (series.get(key)?.value ?? 0) + count });
      }
    }
    return { name, help, type: 'counter', values: [...series.values()] };
  };
  const bySecret = (secrets: Iterable<string>, agent = ''): Labels[] =>
    [...secrets].map((secret) => ({ agent, secret }));
  return [
    counter(
      'standin_requests_total',
      'Requests that have ended.',
      ({ kind, agent = '', outcome, status, code = '' }) =>
        kind === 'admin' ? [] : [{ agent, outcome, status: status ? `${status}xx` : '', code }],
    ),
    counter('standin_admin_records_total', 'Admin changes, and refused admin calls.', ({ kind, outcome }) =>
      kind === 'admin' ? [{ outcome }] : [],
    ),
    counter('standin_secret_uses_total', 'Requests that carried a secret.', ({ sent, agent }) =>
      bySecret(new Map(sent).keys(), agent),
    ),
    counter('standin_scrubbed_echoes_total', 'Replies that a secret was scrubbed from.', ({ echoed, agent }) =>
      bySecret(echoed, agent),
    ),
    counter('standin_leaked_keys_total', 'Requests in which the agent itself sent a key.', ({ leaked, agent }) =>
      bySecret(leaked, agent),
    ),
  ];
}

function durations(counts: Counts): Metric {
  const name = 'standin_request_duration_seconds';
  let total = 0;
  const buckets = counts.durations.map(({ bound, count }) => {
    total += count;
    const labels = { le: Number.isFinite(bound) ? String(bound / 1000) : '+Inf' };
    return { metricName: `${name}_bucket`, labels, value: total };
  });
  const sum = { metricName: `${name}_sum`, labels: {}, value: counts.totalMs / 1000 };
  const values = [...buckets, sum, { metricName: `${name}_count`, labels: {}, value: total }];
  return { name, help: 'From a forwarded request to the end of its reply.', type: 'histogram', values };
}
