import type { Load, Sample } from './sample.ts';

const KiB = 2 ** 10;
const MiB = 2 ** 20;
const GiB = 2 ** 30;

export interface Metric {
  unit: string;
  /** `direct` is the same round's sample without a proxy. */
  of(sample: Sample, direct: Sample | undefined): number;
  /** Standin fails the benchmark unless it stays under this. */
  limit?: number;
  lowerIsBetter?: true;
}

export interface Workload {
  name: string;
  title: string;
  load: Load;
  /** The first is the one compared with Squid. */
  metrics: [Metric, ...Metric[]];
  /** The load is meant to keep the proxy's core full, so the report says when it did not. */
  saturates?: boolean;
  /** Who runs it unless `--contenders` says otherwise. The whole field, if absent. */
  contenders?: string[];
  /** Whom the others are compared with where no credential proxy runs. */
  baseline?: string;
}

const rate = (unit: string, scale = 1): Metric => ({ unit, of: ({ proven, seconds }) => (proven / seconds) * scale });
const megabytesPerSecond = (bodyBytes: number) => rate('MB/s', bodyBytes / 1e6);
const added = (unit: string, field: 'medianMicros' | 'p99Micros'): Metric => ({
  unit,
  lowerIsBetter: true,
  of: (sample, direct) => sample[field] - (direct?.[field] ?? Number.NaN),
});
const peakMemory = (limit?: number): Metric => ({
  unit: 'MB peak RSS',
  lowerIsBetter: true,
  of: ({ proxy }) => (proxy?.peakBytes ?? NaN) / 1e6,
  limit,
});

export const workloads: Workload[] = [
  {
    name: 'requests',
    title: '32 kept-alive tunnels, 1 KiB replies',
    load: { protocol: 'http1', tunnels: 32, replyBytes: KiB },
    metrics: [rate('req/s')],
    saturates: true,
  },
  {
    name: 'gzip',
    title: '32 kept-alive tunnels, 2 KiB POSTs, 4 KiB replies with escapes, in gzip',
    load: { protocol: 'http1', tunnels: 32, requestBytes: 2 * KiB, replyBytes: 4 * KiB, gzip: true },
    metrics: [rate('req/s')],
    saturates: true,
  },
  {
    name: 'gzip-downloads',
    title: '1 MiB replies with escapes, in gzip, on 4 tunnels',
    load: { protocol: 'http1', tunnels: 4, replyBytes: MiB, gzip: true },
    metrics: [megabytesPerSecond(MiB)],
  },
  {
    name: 'variations',
    title: 'the same load, with a minted token, a crowded vault, 1,000 rules or PostgreSQL',
    load: { protocol: 'http1', tunnels: 32, replyBytes: KiB },
    metrics: [rate('req/s')],
    saturates: true,
    contenders: ['standin', 'standin-minted', 'standin-crowded', 'standin-rules', 'standin-postgres'],
    baseline: 'standin',
  },
  {
    name: 'latency',
    title: 'one tunnel, one request at a time, 1 KiB replies',
    load: { protocol: 'http1', tunnels: 1, replyBytes: KiB },
    metrics: [added('µs added, median', 'medianMicros'), added('µs added, p99', 'p99Micros')],
  },
  {
    name: 'tunnels',
    title: 'CONNECT, a full handshake and one request, 32 at a time',
    load: { protocol: 'http1', tunnels: 32, replyBytes: KiB, tunnelPerRequest: true },
    metrics: [rate('tunnels/s')],
    saturates: true,
  },
  {
    name: 'http2',
    title: '4 tunnels of 16 streams, 1 KiB replies, HTTP/2 on both legs',
    load: { protocol: 'http2', tunnels: 4, streams: 16, replyBytes: KiB },
    metrics: [rate('req/s')],
    saturates: true,
  },
  {
    name: 'websocket',
    title: '32 WebSockets, each echoing one 1 KiB message at a time',
    load: { protocol: 'websocket', tunnels: 32, replyBytes: KiB },
    metrics: [rate('echoes/s')],
    saturates: true,
  },
  {
    name: 'downloads',
    title: '8 MiB JSON replies on 4 tunnels',
    load: { protocol: 'http1', tunnels: 4, replyBytes: 8 * MiB },
    metrics: [megabytesPerSecond(8 * MiB)],
    saturates: true,
  },
  {
    name: 'uploads',
    title: '1 MiB JSON requests on 4 tunnels',
    load: { protocol: 'http1', tunnels: 4, requestBytes: MiB, replyBytes: KiB },
    metrics: [megabytesPerSecond(MiB)],
    saturates: true,
  },
  {
    name: 'streams',
    title: '5,000 open event streams, each with one event a second',
    load: { protocol: 'events', tunnels: 5000, replyBytes: 0, fresh: true },
    metrics: [peakMemory(), { unit: 'µs delay, p99', of: ({ p99Micros }) => p99Micros }, rate('events/s')],
    contenders: ['standin', 'iron-proxy', 'squid'],
  },
  {
    name: 'memory-download',
    title: 'one 1 GiB reply through a new process',
    load: { protocol: 'http1', tunnels: 1, replyBytes: GiB, once: true },
    metrics: [peakMemory(250), megabytesPerSecond(GiB)],
    contenders: ['standin'],
  },
  {
    name: 'memory-upload',
    title: 'one 1 GiB request through a new process',
    load: { protocol: 'http1', tunnels: 1, requestBytes: GiB, replyBytes: KiB, once: true },
    metrics: [peakMemory(250), megabytesPerSecond(GiB)],
    contenders: ['standin'],
  },
];
