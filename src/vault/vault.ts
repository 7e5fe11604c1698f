import { existsSync } from 'node:fs';
import type { Kysely } from 'kysely';
import type { Home } from '../home.ts';
import { Plaintext } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import { passwordsIn } from '../store/database-url.ts';
import { migrate, storedVersion } from '../store/migrate.ts';
import { VAULT_SCHEMA, type VaultTables } from '../store/schema.ts';
import { authenticate, seal, unseal } from './cipher.ts';
import { asUnreadable, keptCopies, openVaultAt, vaultPlace, withVaultAt } from './files.ts';
import { dropOlderKey } from './key-change.ts';
import { obtainMasterKey } from './master-key.ts';
import type { AdminToken, Agent, Change, Secret, SecretVersion, State } from './model.ts';
import { Records, type Watcher } from './records.ts';
import { digestOf, formatToken } from './tokens.ts';

export interface IssuedToken {
  readonly token: Plaintext;
  readonly digest: string;
}

interface Opened {
  readonly value: Plaintext;
  readonly parts: readonly Plaintext[];
  readonly kept: Readonly<Record<string, Plaintext>>;
}

/** Material that has parts is not secret as a whole: its other lines, such as a project's name, are ordinary text. */
const valuesIn = ({ value, parts, kept }: Opened): Plaintext[] => [
  ...(parts.length > 0 ? parts : [value]),
  ...Object.values(kept),
];

/** Sealed state, and the only holder of the keys. Whatever it unseals, the redactor learns first. */
export class Vault {
  readonly #db: Kysely<VaultTables>;
  readonly #records: Records;
  readonly #redactor: Redactor;
  readonly #opened = new WeakMap<SecretVersion, Opened>();
  readonly #tokens = new Map<string, IssuedToken>();

  private constructor(
    db: Kysely<VaultTables>,
    records: Records,
    redactor: Redactor,
    readonly keySource: string,
    /** In base64: this vault's key for the audit trail, then those of the vaults that restores have set aside. */
    readonly auditKeys: readonly string[],
  ) {
    this.#db = db;
    this.#records = records;
    this.#redactor = redactor;
    for (const secret of records.state.secret.values()) this.learn([{ kind: 'secret', put: secret }]);
    for (const agent of records.state.agent.values()) this.tokenOf('agent', agent);
    for (const admin of records.state.adminToken.values()) this.tokenOf('admin', admin);
  }

  /** The key is stored before anything is sealed under it, and each step is atomic, so a crash leaves a vault that opens. */
  static async open(home: Home, env: NodeJS.ProcessEnv, redactor: Redactor): Promise<Vault> {
    const place = vaultPlace(home);
    const passwords = typeof place === 'string' ? [] : passwordsIn(place.url);
    for (const password of passwords) redactor.learn(password, "the database's password");
    const fileExists = typeof place === 'string' && existsSync(place);
    const keyForNewFile = fileExists ? undefined : await obtainMasterKey(home, env, true);
    let db: Kysely<VaultTables> | undefined;
    try {
      db = await openVaultAt(place);
      const isNew = (await storedVersion(db, VAULT_SCHEMA)) === 0 || (await Records.isEmpty(db));
      const masterKey = keyForNewFile ?? (await obtainMasterKey(home, env, isNew));
      redactor.learn(new Plaintext(masterKey.bytes.toString('base64')), 'the master key');
      if (isNew) {
        await migrate(db, VAULT_SCHEMA, place);
        await Records.create(db, masterKey);
      }
      const keys = await Records.unlock(db, masterKey);
      await dropOlderKey(home, masterKey);
      await migrate(db, VAULT_SCHEMA, place);
      const auditKeys = [keys.audit.toString('base64')];
      for (const copy of keptCopies(home)) {
        const former = await withVaultAt(copy, (kept) => Records.unlock(kept, masterKey)).catch(() => undefined);
        if (former) auditKeys.push(former.audit.toString('base64'));
      }
      return new Vault(db, await Records.load(db, keys), redactor, masterKey.source, auditKeys);
    } catch (error) {
      await db?.destroy();
      throw asUnreadable(error, place);
    }
  }

  get state(): State {
    return this.#records.state;
  }

  /** Tells the redactor of the values and tokens in changes, before anything is written about them. */
  learn(changes: readonly Change[]): void {
    for (const change of changes) {
      if (!('put' in change)) continue;
      if (change.kind === 'secret') this.allValues(change.put);
      else if (change.kind === 'agent') this.tokenOf('agent', change.put);
      else if (change.kind === 'adminToken') this.tokenOf('admin', change.put);
    }
  }

  /** How many commits `state` reflects. */
  get revision(): number {
    return this.#records.revision;
  }

  /** Changes that depend on the state are given as a function, which gets the latest. */
  commit(changes: readonly Change[] | ((state: State) => Promise<readonly Change[]>)): Promise<void> {
    return this.#records.commit(typeof changes === 'function' ? changes : async () => changes);
  }

  watch({ prepare, changed }: Watcher): void {
    this.#records.watcher = {
      prepare: (changes) => {
        this.learn(changes);
        prepare(changes);
      },
      changed,
    };
  }

  catchUp(): Promise<void> {
    return this.#records.catchUp();
  }

  seal(value: Plaintext, context: string): string {
    return seal(this.#records.keys.values, Buffer.from(value.reveal(), 'latin1'), context);
  }

  unseal(sealed: string, context: string): Plaintext {
    return new Plaintext(unseal(this.#records.keys.values, sealed, context).toString());
  }

  sealVersion(secret: string, number: number, value: Plaintext, parts: readonly Plaintext[] = []): SecretVersion {
    const seal = (text: Plaintext): string => this.seal(text, versionContext(secret, number));
    return {
      number,
      sealed: seal(value),
      createdAt: new Date().toISOString(),
      ...(parts.length > 0 && { parts: parts.map(seal) }),
    };
  }

  withKept(secret: string, version: SecretVersion, more: Readonly<Record<string, Plaintext>>): SecretVersion {
    const sealed = Object.entries(more).map(([name, value]) => [
      name,
      this.seal(value, versionContext(secret, version.number)),
    ]);
    return { ...version, kept: { ...version.kept, ...Object.fromEntries(sealed) } };
  }

  /** All that a version holds, under a new number. */
  copyVersion(secret: Secret, version: SecretVersion, number: number): SecretVersion {
    const { value, parts, kept } = this.#open(secret, version);
    const copy = this.sealVersion(secret.name, number, value, parts);
    return version.kept ? { ...this.withKept(secret.name, copy, kept), expiresAt: version.expiresAt } : copy;
  }

  valueAt(secret: Secret, version: SecretVersion): Plaintext {
    return this.#open(secret, version).value;
  }

  keptIn(secret: Secret, version: SecretVersion): Opened['kept'] {
    return this.#open(secret, version).kept;
  }

  /** Everything secret in every version. */
  allValues(secret: Secret): Plaintext[] {
    return secret.versions.flatMap((version) => valuesIn(this.#open(secret, version)));
  }

  #open(secret: Secret, version: SecretVersion): Opened {
    let opened = this.#opened.get(version);
    if (!opened) {
      const unseal = (sealed: string): Plaintext => this.unseal(sealed, versionContext(secret.name, version.number));
      const kept = Object.fromEntries(
        Object.entries(version.kept ?? {}).map(([name, sealed]) => [name, unseal(sealed)]),
      );
      opened = { value: unseal(version.sealed), parts: version.parts?.map(unseal) ?? [], kept };
      for (const value of valuesIn(opened)) this.#redactor.learn(value, secret.name);
      this.#opened.set(version, opened);
    }
    return opened;
  }

  /** Derived from the data key, not stored: it can be printed again, yet the database alone does not yield it. */
  tokenOf(kind: 'agent' | 'admin', holder: Agent | AdminToken): IssuedToken {
    const label = `${kind} ${holder.name} ${holder.tokenSeed}`;
    let issued = this.#tokens.get(label);
    if (!issued) {
      const text = formatToken(kind, authenticate(this.#records.keys.tokens, label));
      issued = { token: new Plaintext(text), digest: digestOf(text) };
      this.#redactor.learn(issued.token, `the token of ${kind} ${holder.name}`);
      this.#tokens.set(label, issued);
    }
    return issued;
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }
}

const versionContext = (secret: string, number: number): string => `secret ${secret} ${number}`;
