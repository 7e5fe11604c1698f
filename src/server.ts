import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { urlOf } from './addresses.ts';
import { createAdminServer } from './admin/http.ts';
import { dashboardUrlOf } from './admin/own-origin.ts';
import { storeOnThread } from './audit/store-thread.ts';
import { enforceRetention } from './audit/upkeep.ts';
import { Core } from './core.ts';
import { codeOf, invalid, messageOf } from './errors.ts';
import type { Home } from './home.ts';
import { refreshTrustFiles } from './launch/trust-files.ts';
import type { Log } from './log.ts';
import { claimHome, publishCard, type ServerCard, withdrawCard } from './ownership.ts';
import { type Endpoint, formatHost } from './policy/hosts.ts';
import { DEFAULT_LIMITS, fitToDescriptors, type Limits } from './proxy/limits.ts';
import { createProxy } from './proxy/proxy.ts';
import { AddressGuard } from './proxy/upstream/address-guard.ts';
import { CompanyProxy } from './proxy/upstream/company-proxy.ts';
import { createDialer } from './proxy/upstream/create-dialer.ts';
import type { Dialer } from './proxy/upstream/dialer.ts';
import type { Lookup } from './proxy/upstream/resolver.ts';
import { Plaintext } from './redact/plaintext.ts';
import type { Redactor } from './redact/redactor.ts';
import { caWarning } from './tls/expiry.ts';
import { ownRoots } from './tls/roots.ts';
import { vaultIssuer } from './tls/vault-issuer.ts';
import { formatToken } from './vault/tokens.ts';

export interface ServerOptions {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly redactor: Redactor;
  readonly log: Log;
  readonly proxy: Endpoint;
  readonly admin: Endpoint;
  /** Where agents reach the proxy, if that is not where it listens. */
  readonly publicUrl?: string | undefined;
  readonly limits?: Partial<Limits>;
  readonly lookup?: Lookup;
}

export interface RunningServer {
  readonly card: ServerCard;
  /** Lets requests finish, for up to `drainSeconds`. */
  stop(): Promise<void>;
  /** Cuts the requests that a stop is waiting for. */
  hurry(): void;
}

const LISTEN_BACKLOG = 4096;
const DAY_MS = 24 * 60 * 60 * 1000;

/** Puts the parts together and opens both ports. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { home, env, redactor, log } = options;
  const owner = await claimHome(home);
  if (owner.server) {
    const message = `Standin is already running for ${home.folder} (process ${owner.server.pid}).`;
    throw invalid('already_running', message, 'Use it, stop it, or set another STANDIN_HOME.');
  }
  /** Run last to first. */
  const undo: (() => unknown)[] = [() => owner.lock.release()];
  const undoAll = async (): Promise<void> => {
    for (const step of undo.reverse()) await step();
  };
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= undoAll());

  try {
    const limits = fitToDescriptors({ ...DEFAULT_LIMITS, ...options.limits });
    const guard = new AddressGuard();
    const makeDialer = (core: Core): Dialer =>
      createDialer(env, redactor, {
        limits,
        guard,
        lookup: options.lookup,
        ownCas: () => ownRoots(core.caCertificate, env),
      });
    const core = await Core.open({ home, env, redactor, log, makeDialer, openAuditStore: storeOnThread });
    undo.push(() => core.close());
    const companyProxy = CompanyProxy.from(env);
    if (companyProxy) log.info(`Requests leave through the upstream proxy ${formatHost(companyProxy.endpoint, null)}.`);
    const issue = vaultIssuer(core.vault);
    const replica =
      core.shared && (await (await import('./replicas/replica.ts')).Replica.start(core.shared.db, core, log));
    undo.push(() => replica?.stop());
    const proxy = createProxy({
      counter: replica?.counter,
      approvals: replica?.approvals,
      embargo: replica?.embargo,
      vault: core.vault,
      keeper: core.keeper,
      audit: core.audit,
      redactor,
      log,
      limits,
      issue,
      dialer: core.dialer(),
      dashboardUrl: (): string => dashboardUrlOf(core.vault.state) ?? serving.adminUrl,
    });
    core.onChange = () => {
      proxy.refresh();
      passOnCa(core, log);
    };
    passOnCa(core, log);

    const token = formatToken('local', randomBytes(32));
    redactor.learn(new Plaintext(token), 'the local admin token');
    const serving = {
      pid: process.pid,
      proxyUrl: '',
      adminUrl: '',
      publicUrl: options.publicUrl,
      limits,
      proxy,
      replica,
      startedAt: new Date().toISOString(),
    };
    const admin = createAdminServer({ core, log, localToken: token, serving });
    const listen = async (server: Server, at: Endpoint, flag: string): Promise<string> => {
      const port = await listenOn(server, at, flag);
      server.on('error', (error) => log.error({ err: error }, 'A connection could not be accepted.'));
      guard.ownPorts.add(port);
      return urlOf({ host: at.host, port });
    };

    // The admin port opens first and closes last, so that a key can be revoked while requests drain.
    serving.adminUrl = await listen(admin, options.admin, '--admin');
    undo.push(() => {
      withdrawCard(home);
      admin.close();
      setTimeout(() => admin.closeAllConnections(), 2000).unref();
      return once(admin, 'close');
    });
    serving.proxyUrl = await listen(proxy.server, options.proxy, '--proxy');
    undo.push(() => {
      const timer = setTimeout(proxy.cutAll, limits.drainSeconds * 1000);
      return proxy.drain().finally(() => clearTimeout(timer));
    });

    const warnOfExpiry = (): void => {
      const warning = caWarning(core.caCertificate);
      if (warning) log.warn(warning);
    };
    const daily = setInterval(warnOfExpiry, DAY_MS).unref();
    undo.push(() => clearInterval(daily));
    warnOfExpiry();

    undo.push(enforceRetention(core, log));

    const card = { pid: process.pid, adminUrl: serving.adminUrl, proxyUrl: serving.proxyUrl, token };
    publishCard(home, card);
    return { card, stop, hurry: proxy.cutAll };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The CA can also change at another replica, or by a restore, where no command of this home sees it. */
function passOnCa({ home, caCertificate }: Core, log: Log): void {
  try {
    refreshTrustFiles(home, caCertificate);
  } catch (error) {
    log.warn(`Agents may lack the current CA, until \`standin env\` is run again. ${messageOf(error)}`);
  }
}

async function listenOn(server: Server, at: Endpoint, flag: string): Promise<number> {
  try {
    await once(server.listen({ ...at, backlog: LISTEN_BACKLOG }), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'the port is in use' : messageOf(error);
    throw invalid(
      'cannot_listen',
      `Standin cannot listen on ${formatHost(at, null)}: ${cause}.`,
      `Choose another address with ${flag} HOST:PORT.`,
    );
  }
}
