import { beginChange } from './audit/admin-change.ts';
import { Audit } from './audit/audit.ts';
import type { Entry } from './audit/record.ts';
import type { AuditStore } from './audit/store.ts';
import { Keeper } from './credentials/keeper.ts';
import { codeOf, messageOf } from './errors.ts';
import type { Home } from './home.ts';
import type { Log } from './log.ts';
import type { Dialer } from './proxy/upstream/dialer.ts';
import type { Redactor } from './redact/redactor.ts';
import type { Shared } from './replicas/shared.ts';
import { ensureAuthority, trustedCertificates } from './tls/authorities.ts';
import { Turnstile } from './turnstile.ts';
import type { Change, Secret, State } from './vault/model.ts';
import { Vault } from './vault/vault.ts';

export interface CoreOptions {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly redactor: Redactor;
  readonly log: Log;
  /** Asked when one is first needed. */
  readonly makeDialer: (core: Core) => Dialer;
  readonly openAuditStore: () => AuditStore;
}

/** What an admin operation wants done. `target` says in words what it is done to, for the audit trail. */
export interface Proposal {
  readonly target: string;
  readonly changes: readonly Change[];
}

/** An open home: its vault and its audit trail. The caller holds the home's lock. */
export class Core {
  /** Runs after each change, before the operation that made it returns. */
  onChange: () => void = () => {};
  readonly dialer: () => Dialer;
  readonly keeper: Keeper;
  readonly #oneAtATime = new Turnstile(1);

  private constructor(
    readonly home: Home,
    readonly vault: Vault,
    readonly audit: Audit,
    readonly redactor: Redactor,
    /** Absent on a single machine. */
    readonly shared: Shared | undefined,
    { log, makeDialer }: CoreOptions,
  ) {
    let dialer: Dialer | undefined;
    this.dialer = () => {
      dialer ??= makeDialer(this);
      return dialer;
    };
    const amend = (name: string, edit: (secret: Secret) => Secret): Promise<unknown> =>
      this.change('standin', 'secret.renew', ({ secret }) => {
        const old = secret.get(name);
        return { target: name, changes: old ? [{ kind: 'secret', put: edit(old) }] : [] };
      });
    const changed = (): void => this.onChange();
    this.keeper = new Keeper({ vault, redactor, log, dialer: this.dialer, amend, changed, peers: shared?.renewals });
    vault.watch({ prepare: (changes) => this.keeper.notice(changes), changed });
  }

  static async open(options: CoreOptions): Promise<Core> {
    const { home, env, redactor, log, openAuditStore } = options;
    const vault = await Vault.open(home, env, redactor);
    let shared: Shared | undefined;
    try {
      if (home.databaseUrl !== undefined)
        shared = await (await import('./replicas/shared.ts')).openShared(home.databaseUrl, home, vault);
      await ensureAuthority(vault);
      const { secret, agent, adminToken } = vault.state;
      const keys = { keys: vault.auditKeys, vaultIsUsed: secret.size + agent.size + adminToken.size > 0 };
      const audit = await Audit.open(home, openAuditStore(), redactor, log, keys);
      return new Core(home, vault, audit, redactor, shared, options);
    } catch (error) {
      await shared?.db.destroy();
      await vault.close();
      throw error;
    }
  }

  /** In PEM: the CA in use and, during an overlap, its successor. */
  get caCertificate(): string {
    return trustedCertificates(this.vault.state);
  }

  /** The only way state changes: one change at a time, each on the latest state, and on record before it is made. */
  change<Made extends Proposal>(actor: string, action: string, propose: (state: State) => Made): Promise<Made> {
    return this.#oneAtATime.run('', async () => {
      let proposal!: Made;
      let id: number | undefined;
      try {
        await this.vault.commit(async (state) => {
          proposal = propose(state);
          const { changes, target } = proposal;
          this.vault.learn(changes);
          if (changes.length > 0) id = await this.record({ kind: 'admin', actor, action, target });
          return changes;
        });
      } catch (error) {
        // A commit whose answer was lost may have been made.
        const outcome = codeOf(error) === 'database_unavailable' ? 'interrupted' : 'failed';
        if (id !== undefined) this.audit.end(id, { outcome, reason: messageOf(error) });
        throw error;
      }
      if (id === undefined) return proposal;
      this.audit.end(id, { outcome: 'changed' });
      this.onChange();
      return proposal;
    });
  }

  /** Settles with the record's id once the entry is in the journal. */
  record(entry: Entry): Promise<number> {
    return beginChange(this.audit, entry);
  }

  async close(): Promise<void> {
    await this.keeper.settle();
    await this.#oneAtATime.run('', () => this.vault.close());
    await this.shared?.db.destroy();
    await this.audit.close();
  }
}
