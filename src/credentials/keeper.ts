import { messageOf, Refusal, toProblem } from '../errors.ts';
import type { Lease } from '../inject/credential.ts';
import { checkSlotValue } from '../inject/value-check.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import { type Change, currentVersion, type Secret, type SecretVersion } from '../vault/model.ts';
import { guardedFetch } from './guarded-fetch.ts';
import { Holding } from './holding.ts';
import { storedKept, storedToken, withKept, withToken } from './kept.ts';
import { isRejection, type Obtained, type SourceKind } from './kind.ts';
import { kindOf } from './kinds.ts';
import { type SuccessorParts, Successors } from './successors.ts';

export interface KeeperParts extends SuccessorParts {
  dialer(): Dialer;
  /** Changes a secret's record, as one audited change. Nothing happens if the secret is gone. */
  amend(name: string, edit: (secret: Secret) => Secret): Promise<unknown>;
  /** A value has changed. */
  changed(): void;
}

/** After a failure the issuer is left alone for this long, however many requests come. */
const PAUSE_MS = 2000;
/** Values that were replaced may still be valid, and so are still scrubbed. */
const REMEMBERED = 16;

/** Holds the values that come from issuers and outside stores, and renews each ahead of expiry, one renewal at a time. */
export class Keeper {
  readonly #parts: KeeperParts;
  readonly #holdings = new Map<string, Holding>();
  readonly #recent = new Map<string, Plaintext[]>();
  readonly #successors: Successors;
  /** The last errand in line, by secret. */
  readonly #errands = new Map<string, Promise<unknown>>();

  constructor(parts: KeeperParts) {
    this.#parts = parts;
    this.#successors = new Successors(parts);
  }

  /** Absent for a secret whose stored value is the one that is sent. */
  leaseOf(
    secret: Secret,
  ): (Lease & { readonly value: Plaintext | undefined; readonly failure: Refusal | undefined }) | undefined {
    return kindOf(secret.source)?.obtain && this.#holding(secret);
  }

  recentValues(name: string): readonly Plaintext[] {
    return this.#recent.get(name) ?? [];
  }

  /** A token that another process minted is scrubbed here too, also once it is replaced. */
  notice(changes: readonly Change[]): void {
    for (const change of changes) {
      if (change.kind !== 'secret' || !('put' in change) || !change.put.source) continue;
      const stored = storedToken(this.#parts.vault, change.put);
      if (stored) this.#remember(change.put.name, [stored.value]);
    }
  }

  /** Tries material that is not stored yet. What it throws holds the cause. */
  obtain(secret: Secret, material: Plaintext): Promise<Obtained> {
    return this.#inTurn(secret, async () => {
      try {
        return await this.#ask(secret, material, undefined);
      } finally {
        await this.#saveIfPossible(secret.name);
      }
    });
  }

  /** The secret with one more version, and with all that trying it gave. */
  withVersion(secret: Secret, version: SecretVersion, obtained: Obtained | undefined): Secret {
    const { vault } = this.#parts;
    const added = obtained && kindOf(secret.source)?.minted ? withToken(vault, secret, version, obtained) : version;
    return withKept(vault, { ...secret, versions: [...secret.versions, added] }, this.#successors.unsaved(secret.name));
  }

  /** Waits for renewals under way: an issuer may have spent a refresh token, and its successor must be stored. */
  async settle(): Promise<void> {
    await Promise.all(this.#errands.values());
    await this.saveUnsaved().catch((error: unknown) =>
      this.#parts.log.error(`A new refresh token cannot be stored: ${messageOf(error)}`),
    );
  }

  /** Tries again to store what issuers gave while the vault could not take it. */
  async saveUnsaved(): Promise<void> {
    for (const name of this.#successors.secrets) {
      const secret = this.#parts.vault.state.secret.get(name);
      if (secret) await this.#inTurn(secret, () => this.#save(name));
      else await this.#parts.peers?.endTurn(name);
    }
  }

  /** A new version, source or CA starts afresh. */
  #holding(secret: Secret): Holding {
    const version = currentVersion(secret);
    const identity = JSON.stringify([version.sealed, secret.source, secret.upstreamCa, secret.allowPrivate]);
    const known = this.#holdings.get(secret.name);
    const holding: Holding =
      known?.identity === identity ? known : new Holding(identity, () => this.#renewOnce(secret, holding));
    // Also one that another process has minted since.
    const stored = storedToken(this.#parts.vault, secret);
    if (stored && !holding.has(stored)) holding.take(stored);
    this.#holdings.set(secret.name, holding);
    return holding;
  }

  /** It belongs to no caller, so none can cancel it by leaving. */
  #renewOnce(secret: Secret, holding: Holding): Promise<Refusal | undefined> {
    if (holding.failure && Date.now() - holding.failedAt < PAUSE_MS)
      return Promise.resolve(forAgent(secret, holding.failure));
    holding.renewal ??= this.#inTurn(secret, this.#renewal(secret, holding))
      .then(
        () => undefined,
        (error: unknown) => {
          // A store's faulty value counts as passing: a file may be half written.
          holding.failure = isRejection(error)
            ? error
            : new Refusal(503, 'credential_unavailable', toProblem(error).message, '');
          holding.failedAt = Date.now();
          this.#parts.log.warn(
            { secret: secret.name },
            `Secret "${secret.name}" cannot be renewed: ${holding.failure.message}`,
          );
          return forAgent(secret, holding.failure);
        },
      )
      .finally(() => {
        holding.renewal = undefined;
      });
    return holding.renewal;
  }

  /** Two versions of a secret can share a refresh token, so the line is the secret's and `rotate` stands in it too. */
  #inTurn<Result>({ name, source }: Secret, errand: () => Promise<Result>): Promise<Result> {
    const peers = kindOf(source)?.minted ? this.#parts.peers : undefined;
    const result = (this.#errands.get(name) ?? Promise.resolve()).then(async () => {
      try {
        await peers?.takeTurn(name);
        return await errand();
      } finally {
        // While the only good refresh token is here, another replica would present the spent one.
        if (!this.#successors.areOwed(name)) await peers?.endTurn(name);
      }
    });
    this.#errands.set(
      name,
      result.catch(() => {}),
    );
    return result;
  }

  /** By the time that it has its turn, another replica may have done the work. */
  #renewal(secret: Secret, holding: Holding): () => Promise<void> {
    const { value, expiresAt } = holding;
    return async () => {
      const latest = this.#parts.vault.state.secret.get(secret.name);
      if (latest && this.#parts.peers) this.#holding(latest);
      const isRenewed = holding.value !== undefined && !(value && holding.has({ value, expiresAt }));
      if (!isRenewed || Date.now() >= holding.expiresAt) await this.#renew(secret, holding);
    };
  }

  async #renew(secret: Secret, holding: Holding): Promise<void> {
    const { vault, amend, changed } = this.#parts;
    const { name, source } = secret;
    const isOurs = (version: SecretVersion): boolean => version.sealed === currentVersion(secret).sealed;
    const stored = vault.state.secret.get(name);
    const version = stored?.versions.find(isOurs);
    if (!stored || !version) return;
    this.#remember(name, Object.values(vault.keptIn(stored, version)));
    const replaces = holding.value;
    const obtained = await this.#ask(secret, vault.valueAt(stored, version), replaces).catch(async (error) => {
      await this.#saveIfPossible(name);
      throw error;
    });
    if (kindOf(source)?.minted) {
      await amend(name, (latest) => {
        const isUnchanged = JSON.stringify(latest.source) === JSON.stringify(source);
        const versions = latest.versions.map((own) =>
          isUnchanged && isOurs(own) ? withToken(vault, latest, own, obtained) : own,
        );
        return withKept(vault, { ...latest, versions }, this.#successors.unsaved(name));
      });
      this.#successors.forgetStored(name);
    }
    const isNew = !replaces?.equals(obtained.value);
    holding.take(obtained);
    if (!isNew) return;
    this.#remember(name, [obtained.value]);
    changed();
  }

  async #ask(secret: Secret, material: Plaintext, replaces: Plaintext | undefined): Promise<Obtained> {
    const { vault, redactor, dialer } = this.#parts;
    const { name, source } = secret;
    const kind = kindOf(source) as Required<SourceKind>;
    const stored = storedKept(vault, vault.state.secret.get(name) ?? secret);
    const kept = { ...stored, ...this.#successors.unsaved(name) };
    const keep = (label: string, value: Plaintext): void =>
      this.#successors.add({ secret: name, label, value, replaces: stored[label] });
    const fetch = guardedFetch(dialer(), secret);
    const { value, expiresAt } = await kind.obtain({
      settings: source as never,
      material,
      replaces,
      kept,
      keep,
      fetch,
    });
    checkSlotValue(value, name, secret);
    redactor.learn(value, name);
    // A lifetime of zero would have a request wait for renewal forever.
    return { value, expiresAt: Math.max(expiresAt, Date.now() + 1000) };
  }

  async #save(name: string): Promise<void> {
    const { vault, amend } = this.#parts;
    if (this.#successors.areOwed(name))
      await amend(name, (latest) => withKept(vault, latest, this.#successors.unsaved(name)));
    this.#successors.forgetStored(name);
  }

  /** If it cannot be stored it stays in memory, and goes in with the next change. */
  #saveIfPossible(name: string): Promise<void> {
    return this.#save(name).catch((error: unknown) =>
      this.#parts.log.error(
        { secret: name },
        `The new refresh token of "${name}" cannot be stored: ${messageOf(error)}`,
      ),
    );
  }

  #remember(name: string, values: readonly Plaintext[]): void {
    const earlier = this.recentValues(name).filter((old) => !values.some((value) => value.equals(old)));
    this.#recent.set(name, [...earlier, ...values].slice(-REMEMBERED));
  }
}

/** The cause may quote the issuer, a command's output or a path. That is for the operator. */
function forAgent({ name }: Secret, { status, code, retriable }: Refusal): Refusal {
  const message = `The value of secret "${name}" ${retriable ? 'cannot be obtained just now' : 'is refused by its issuer'}.`;
  return new Refusal(
    status,
    code,
    message,
    `${retriable ? 'Try again. ' : ''}The operator can see the cause with: standin secret show ${name}`,
    retriable,
  );
}
