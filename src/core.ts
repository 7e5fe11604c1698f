import { join } from 'node:path';
import { beginChange } from './audit/admin-change.ts';
import { Audit } from './audit/audit.ts';
import type { Entry } from './audit/record.ts';
import type { AuditStore } from './audit/store.ts';
import { Keeper } from './credentials/keeper.ts';
import { messageOf } from './errors.ts';
import type { Home } from './home.ts';
import type { Log } from './log.ts';
import type { Dialer } from './proxy/upstream/dialer.ts';
import type { Redactor } from './redact/redactor.ts';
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
  readonly openAuditStore: (file: string) => AuditStore;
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
    this.keeper = new Keeper({ vault, redactor, log, dialer: this.dialer, amend, changed: () => this.onChange() });
  }

  static async open(options: CoreOptions): Promise<Core> {
    const { home, env, redactor, log, openAuditStore } = options;
    const vault = await Vault.open(home, env, redactor);
    try {
      await ensureAuthority(vault);
      const { secret, agent, adminToken } = vault.state;
      const keys = { keys: vault.auditKeys, vaultIsUsed: secret.size + agent.size + adminToken.size > 0 };
      const audit = await Audit.open(home.folder, openAuditStore(join(home.folder, 'audit.db')), redactor, log, keys);
      return new Core(home, vault, audit, redactor, options);
    } catch (error) {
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
      const proposal = propose(this.vault.state);
      if (proposal.changes.length === 0) return proposal;
      this.vault.learn(proposal.changes);
      const id = await this.record({ kind: 'admin', actor, action, target: proposal.target });
      try {
        await this.vault.commit(proposal.changes);
      } catch (error) {
        this.audit.end(id, { outcome: 'failed', reason: messageOf(error) });
        throw error;
      }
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
    await this.audit.close();
  }
}
