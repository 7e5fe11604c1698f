import type { Socket } from 'node:net';
import type { Transform } from 'node:stream';
import { codeOf } from '../../errors.ts';
import type { Exchange, Flow } from '../exchange.ts';
import { upstreamBroke } from '../upstream/link.ts';

/** What stands between the two sockets in each direction, if anything. */
export interface Filters {
  readonly toAgent?: Transform | undefined;
  readonly toApi?: Transform | undefined;
}

/** Joins the two sockets of a WebSocket or an opaque tunnel, with backpressure. Each direction closes by itself. */
export function bridge(
  exchange: Exchange,
  agent: Socket,
  api: Socket,
  head: Buffer,
  { toAgent, toApi }: Filters,
): Flow {
  exchange.endsWithConnection = true;
  api.allowHalfOpen = true;
  api.on('error', (error) => exchange.refuse(upstreamBroke('', codeOf(error) ?? 'the connection failed')));
  const towardsAgent = toAgent ?? agent;
  toAgent?.pipe(agent);
  if (head.length > 0) towardsAgent.write(head);
  if (api.destroyed) towardsAgent.end();
  else api.pipe(towardsAgent);
  (toApi ? agent.pipe(toApi) : agent).pipe(api);

  return {
    resume: () => {},
    abort(problem) {
      agent.unpipe().resume();
      api.unpipe();
      toAgent?.destroy();
      toApi?.destroy();
      // After a refusal nothing more may leave. After the client's own close, what it sent is still delivered.
      if (problem) return void api.destroy();
      api.resume().destroySoon();
      const deadline = setTimeout(() => api.destroy(), exchange.limits.halfCloseSeconds * 1000).unref();
      api.once('close', () => clearTimeout(deadline));
    },
  };
}
