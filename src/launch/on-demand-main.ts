/** The proxy that `standin run` starts when none is running. It lives for as long as any run holds a lease. */
import { TOKEN_PATTERNS } from '../catalog/catalog.ts';
import { toProblem } from '../errors.ts';
import { findHome } from '../home.ts';
import { createLog } from '../log.ts';
import { publishCard } from '../ownership.ts';
import { Redactor } from '../redact/redactor.ts';
import { startServer } from '../server.ts';
import { closeSideDoors } from '../side-doors.ts';
import { type Lock, tryLock } from '../store/lock.ts';
import { leaseFile } from './on-demand.ts';

const { env } = process;
const home = findHome(env);
const redactor = new Redactor(TOKEN_PATTERNS);
const log = createLog(redactor, 'warn');
const anyPort = { host: '127.0.0.1', port: 0 };

closeSideDoors({ crash: (err) => log.error({ err }, 'The proxy crashed.'), warning: (text) => log.warn(text) });

serve().catch((error: unknown) => {
  const problem = JSON.parse(redactor.stringify(toProblem(error)));
  process.send?.({ problem }, undefined, undefined, () => process.exit(1));
});

async function serve(): Promise<void> {
  const server = await startServer({ home, env, redactor, log, proxy: anyPort, admin: anyPort });
  publishCard(home, { ...server.card, onDemand: true });
  const stop = async (lastLease?: Lock): Promise<void> => {
    clearInterval(watch);
    const stopped = server.stop();
    server.hurry();
    await stopped;
    lastLease?.release();
    process.exit();
  };
  const watch = setInterval(() => {
    const lastLease = tryLock(leaseFile(home));
    if (lastLease) void stop(lastLease);
  }, 100);
  process.once('SIGTERM', () => stop()).once('SIGINT', () => stop());
  process.send?.({}, undefined, undefined, () => {});
}
