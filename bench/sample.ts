import type { Route } from './contenders/contender.ts';
import { idleSeconds, peakResidentBytes, processSeconds } from './rig/machine.ts';
import type { Rig } from './rig/rig.ts';

/** From when every client has had a reply to when counting starts. By then, work that a proxy puts off has come due. */
const LEAD_IN_SECONDS = 1;

/** A key of `protocols` in traffic/load.go. */
export type Protocol = 'http1' | 'http2' | 'websocket' | 'events';

export interface Load {
  protocol: Protocol;
  tunnels: number;
  /** Requests in flight on each HTTP/2 tunnel. */
  streams?: number;
  requestBytes?: number;
  replyBytes: number;
  /** The reply has escapes, and is sent compressed and chunked. `replyBytes` is its decoded size. */
  gzip?: boolean;
  tunnelPerRequest?: boolean;
  /** One exchange per tunnel, instead of as many as fit in the time. */
  once?: boolean;
  /** One longer sample from a new process, instead of a warm-up and rounds. */
  fresh?: boolean;
}

interface Counts {
  seconds: number;
  /** Whole replies that proved the key arrived. Nothing else counts towards any figure. */
  proven: number;
  failed: number;
  firstFailure?: string;
  medianMicros: number;
  p99Micros: number;
}

/** CPU figures are shares of one core over the measured window. */
export interface Sample extends Counts {
  loadCoreCpu: number;
  proxy?: { cpu: number; coreCpu: number; peakBytes: number };
}

/** Runs one load over one route. */
export async function takeSample(rig: Rig, route: Route, load: Load, seconds: number): Promise<Sample> {
  const { proxy, caFile, host = 'localhost', bearer = 'placeholder' } = route;
  const readClocks = () => ({
    wall: performance.now() / 1000,
    proxy: proxy ? processSeconds(proxy.program.pid) : 0,
    proxyCoreIdle: idleSeconds(rig.cores.proxy),
    loadCoreIdle: idleSeconds(rig.cores.load),
  });

  const timing = { seconds, leadInSeconds: LEAD_IN_SECONDS };
  const generator = rig.startLoad({
    streams: 1,
    ...load,
    ...timing,
    apiHost: host,
    proxyUrl: proxy?.url,
    caFile,
    bearer,
  });
  await generator.next(90);
  const before = readClocks();
  const counts = await generator.next<Counts>(seconds + 30);
  const after = readClocks();
  await generator.output();

  // The kernel counts in hundredths of a second, so a share can come out just over 1.
  const share = (clock: keyof typeof before) =>
    Math.min(1, (after[clock] - before[clock]) / (after.wall - before.wall));
  return {
    ...counts,
    loadCoreCpu: 1 - share('loadCoreIdle'),
    proxy: proxy && {
      cpu: share('proxy'),
      coreCpu: 1 - share('proxyCoreIdle'),
      peakBytes: peakResidentBytes(proxy.program.pid),
    },
  };
}
