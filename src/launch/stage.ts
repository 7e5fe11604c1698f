import { spawn } from 'node:child_process';
import { DEFAULT_PROXY, urlOf } from '../addresses.ts';
import { messageOf } from '../errors.ts';
import { LOCAL_BINDER } from './capture/binder.ts';
import type { ProxyRoute } from './capture/carry.ts';
import { Forwarder } from './capture/forwarder.ts';
import { openBubblewrap } from './confine/bubblewrap.ts';
import { cannotConfine, type Sandbox, type SandboxRequest } from './confine/sandbox.ts';
import { openSeatbelt } from './confine/seatbelt.ts';
import { SUPERVISOR, Supervised } from './process/supervised.ts';
import type { TrustFiles } from './trust-files.ts';

/** A sandbox, or the lack of one, with its way to the proxy open. */
export interface Stage extends Sandbox {
  readonly proxyUrl: string;
  readonly forwarder?: Forwarder;
}

/** Run last to first. */
export type Undo = (() => unknown)[];

export async function undoAll(undo: Undo): Promise<void> {
  for (const step of undo.toReversed()) await step();
}

export async function confine(
  request: SandboxRequest,
  route: ProxyRoute,
  report: (message: string) => void,
  undo: Undo,
): Promise<Stage> {
  if (process.platform === 'darwin') {
    const forwarder = new Forwarder({ binder: LOCAL_BINDER, route, report });
    undo.push(() => forwarder.close());
    const port = await forwarder.serveProxy({ host: '127.0.0.1', port: 0 });
    const sandbox = await openSeatbelt(request, port);
    undo.push(() => sandbox.supervised.close());
    return { ...sandbox, forwarder, proxyUrl: urlOf({ host: '127.0.0.1', port }) };
  }
  if (process.platform !== 'linux')
    throw cannotConfine(`Standin has no sandbox for ${process.platform}.`, 'Use a container.');

  const sandbox = await openBubblewrap(request);
  const forwarder = new Forwarder({ binder: sandbox.binder, route, report });
  undo.push(
    () => sandbox.supervised.close(),
    () => forwarder.close(),
  );
  await Promise.all([forwarder.serveDns({ host: '127.0.0.1', port: 53 }), forwarder.serveProxy(DEFAULT_PROXY)]).catch(
    (error: unknown) => {
      throw cannotConfine(`its resolver could not start (${messageOf(error)}).`, 'See "Requirements" in docs/run.md.');
    },
  );
  return { ...sandbox, forwarder, proxyUrl: urlOf(DEFAULT_PROXY) };
}

export async function leaveUnconfined(trust: TrustFiles, { proxyUrl }: ProxyRoute, undo: Undo): Promise<Stage> {
  const supervised = new Supervised(
    spawn(process.execPath, [SUPERVISOR], { env: {}, stdio: ['inherit', 'inherit', 'inherit', 'pipe'] }),
  );
  undo.push(() => supervised.close());
  await supervised.ready;
  return { supervised, trust, variables: {}, proxyUrl };
}
