import type { Server } from 'node:http';
import { Server as NetServer } from 'node:net';
import type { ApprovalStore } from '../approvals/approval.ts';
import { LocalApprovalStore } from '../approvals/local-store.ts';
import { Notifier } from '../approvals/notifier.ts';
import type { Audit } from '../audit/audit.ts';
import type { Keeper } from '../credentials/keeper.ts';
import type { Refusal } from '../errors.ts';
import type { Log } from '../log.ts';
import { LocalRateCounter, type RateCounter } from '../policy/rate-counter.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Issuer } from '../tls/certificates.ts';
import type { Vault } from '../vault/vault.ts';
import { CertificateDesk } from './agent-side/certificate-desk.ts';
import { Listener } from './agent-side/listener.ts';
import type { Surroundings } from './exchange.ts';
import { ExpiryWatch } from './expiry-watch.ts';
import { Gate } from './gate.ts';
import type { Limits } from './limits.ts';
import { Pipeline } from './pipeline.ts';
import { Quota } from './quota.ts';
import { Snapshot } from './snapshot.ts';
import type { Dialer } from './upstream/dialer.ts';
import { Pool } from './upstream/pool.ts';

export interface ProxyParts {
  readonly vault: Vault;
  readonly keeper: Keeper;
  readonly audit: Audit;
  readonly redactor: Redactor;
  readonly log: Log;
  readonly limits: Limits;
  readonly issue: Issuer;
  readonly dialer: Dialer;
  dashboardUrl(): string;
  /** Those of this process alone, unless given. */
  readonly counter?: RateCounter | undefined;
  readonly approvals?: ApprovalStore | undefined;
  /** Why no secret may be sent just now, if that is so. Call `refresh` when one begins. */
  readonly embargo?: (() => Refusal | undefined) | undefined;
}

export interface EgressProxy {
  readonly server: Server;
  readonly approvals: ApprovalStore;
  embargo(): Refusal | undefined;
  /** Takes a new snapshot of the vault. */
  refresh(): void;
  /** Stops accepting, and settles once every call has finished or been cut. */
  drain(): Promise<void>;
  cutAll(): void;
  /** What agents hold at this moment. */
  load(): { connections: number; streams: number; memoryBytes: number; held: number };
}

export function createProxy(parts: ProxyParts): EgressProxy {
  const { vault, keeper, audit, redactor, log, limits, issue, dialer } = parts;
  const { counter = new LocalRateCounter(), approvals = new LocalApprovalStore(), embargo = () => undefined } = parts;
  const around: Surroundings = {
    audit,
    redactor,
    log,
    limits,
    streams: new Quota('streams', limits),
    memory: new Quota('memoryBytes', limits),
    dashboardUrl: parts.dashboardUrl,
    verbose: log.isLevelEnabled('debug'),
  };
  const pool = new Pool(dialer, limits);
  const notifier = new Notifier(parts);
  const gate = new Gate(around, counter, approvals, notifier, embargo);
  const pipeline = new Pipeline(around, pool, gate, new Snapshot(vault, keeper));
  const { server, connections } = new Listener(around, pipeline, new CertificateDesk(issue, limits));
  const refresh = (): void => {
    notifier.refresh();
    expiries.follow(vault.state);
    pipeline.update(new Snapshot(vault, keeper), connections.calls());
  };
  const expiries = new ExpiryWatch(refresh);
  expiries.follow(vault.state);
  return {
    server,
    approvals,
    embargo,
    refresh,
    async drain() {
      // `http.Server#close` would also cut connections whose last reply is still being written.
      NetServer.prototype.close.call(server);
      await connections.drain();
      server.close();
      pool.close();
      notifier.stop();
      expiries.stop();
    },
    load: () => ({
      connections: connections.count,
      streams: around.streams.total,
      memoryBytes: around.memory.total,
      held: gate.held.total,
    }),
    cutAll: () => connections.closeAll('Standin was stopping, and could wait no longer.'),
  };
}
