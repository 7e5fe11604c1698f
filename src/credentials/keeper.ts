import { messageOf, Refusal, toProblem } from '../errors.ts';
import type { Lease } from '../inject/credential.ts';
import { checkSlotValue } from '../inject/value-check.ts';
import type { Log } from '../log.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import { currentVersion, type Secret, type SecretVersion } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { guardedFetch } from './guarded-fetch.ts';
import { storedKept, storedToken, withKept, withToken } from './kept.ts';
import { isRejection, type Kept, type Obtained, type SourceKind } from './kind.ts';
import { kindOf } from './kinds.ts';

export interface KeeperParts {
  readonly vault: Vault;
  readonly redactor: Redactor;
  readonly log: Log;
  dialer(): Dialer;
  /** Changes a secret's record, as one audited change. Nothing happens if the secret is gone. */
  amend(name: string, edit: (secret: Secret) => Secret): Promise<unknown>;
  /** A value has changed. */
  changed(): void;
}

const RENEW_AHEAD_MS = 5 * 60_000;
/** After a failure the issuer is left alone for this long, however many requests come. */
const PAUSE_MS = 2000;
/** A token that the API rejects is replaced early, but an agent that provokes 401s must not set the pace. */
const DOUBT_AFTER_MS = 30_000;
/** Values that were replaced may still be valid, and so are still scrubbed. */
const REMEMBERED = 16;

class Holding implements Lease {
  value: Plaintext | undefined;
  expiresAt = 0;
  renewAt = 0;
  obtainedAt = 0;
  failure: Refusal | undefined;
  failedAt = 0;
  renewal: Promise<Refusal | undefined> | undefined;

  constructor(
    readonly identity: string,
    readonly renew: () => Promise<Refusal | undefined>,
  ) {}

  take({ value, expiresAt }: Obtained): void {
    const now = Date.now();
    this.value = value;
    this.obtainedAt = now;
    this.expiresAt = expiresAt;
    this.renewAt = expiresAt - Math.min(RENEW_AHEAD_MS, (expiresAt - now) / 5);
    this.failure = undefined;
  }

  doubt(): void {
    if (Date.now() - this.obtainedAt > DOUBT_AFTER_MS) this.renewAt = 0;
  }
}

/** Holds the values that come from issuers and outside stores, and renews each ahead of expiry, one renewal at a time. */
export class Keeper {
  readonly #parts: KeeperParts;
  readonly #holdings = new Map<string, Holding>();
  readonly #recent = new Map<string, Plaintext[]>();
  /** What issuers gave that is not in the vault yet, by secret. The tokens that it replaces are already spent. */
  readonly #unsaved = new Map<string, Kept>();
  /** The last errand in line, by secret. */
  readonly #errands = new Map<string, Promise<unknown>>();

  constructor(parts: KeeperParts) {
    this.#parts = parts;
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

  /** Tries material that is not stored yet. What it throws holds the cause. */
  obtain(secret: Secret, material: Plaintext): Promise<Obtained> {
    return this.#inTurn(secret.name, async () => {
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
    return withKept(vault, { ...secret, versions: [...secret.versions, added] }, this.#unsavedOf(secret.name));
  }

  /** Waits for renewals under way: an issuer may have spent a refresh token, and its successor must be stored. */
  async settle(): Promise<void> {
    await Promise.all(this.#errands.values());
    for (const name of [...this.#unsaved.keys()]) await this.#saveIfPossible(name);
  }

  /** A new version, source or CA starts afresh. */
  #holding(secret: Secret): Holding {
    const version = currentVersion(secret);
    const identity = JSON.stringify([version.sealed, secret.source, secret.upstreamCa, secret.allowPrivate]);
    const known = this.#holdings.get(secret.name);
    if (known?.identity === identity) return known;
    const holding: Holding = new Holding(identity, () => this.#renewOnce(secret, holding));
    const stored = storedToken(this.#parts.vault, secret);
    if (stored) holding.take(stored);
    this.#holdings.set(secret.name, holding);
    return holding;
  }

  /** It belongs to no caller, so none can cancel it by leaving. */
  #renewOnce(secret: Secret, holding: Holding): Promise<Refusal | undefined> {
    if (holding.failure && Date.now() - holding.failedAt < PAUSE_MS)
      return Promise.resolve(forAgent(secret, holding.failure));
    holding.renewal ??= this.#inTurn(secret.name, () => this.#renew(secret, holding))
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
  #inTurn<Result>(name: string, errand: () => Promise<Result>): Promise<Result> {
    const result = (this.#errands.get(name) ?? Promise.resolve()).then(errand);
    this.#errands.set(
      name,
      result.catch(() => {}),
    );
    return result;
  }

  async #renew(secret: Secret, holding: Holding): Promise<void> {
    const { vault, amend, changed } = this.#parts;
    const { name, source } = secret;
    const isOurs = (version: SecretVersion): boolean => version.sealed === currentVersion(secret).sealed;
    const stored = vault.state.secret.get(name);
    const version = stored?.versions.find(isOurs);
    if (!stored || !version) return;
    this.#remember(name, Object.values(vault.keptIn(stored, version)));
    const obtained = await this.#ask(secret, vault.valueAt(stored, version), holding.value).catch(async (error) => {
      await this.#saveIfPossible(name);
      throw error;
    });
    if (kindOf(source)?.minted) {
      await amend(name, (latest) => {
        const isUnchanged = JSON.stringify(latest.source) === JSON.stringify(source);
        const versions = latest.versions.map((own) =>
          isUnchanged && isOurs(own) ? withToken(vault, latest, own, obtained) : own,
        );
        return withKept(vault, { ...latest, versions }, this.#unsavedOf(name));
      });
      this.#unsaved.delete(name);
    }
    const isNew = !holding.value?.equals(obtained.value);
    holding.take(obtained);
    if (!isNew) return;
    this.#remember(name, [obtained.value]);
    changed();
  }

  async #ask(secret: Secret, material: Plaintext, replaces: Plaintext | undefined): Promise<Obtained> {
    const { vault, redactor, dialer } = this.#parts;
    const { name, source } = secret;
    const kind = kindOf(source) as Required<SourceKind>;
    const kept = { ...storedKept(vault, vault.state.secret.get(name) ?? secret), ...this.#unsavedOf(name) };
    const keep = (label: string, value: Plaintext): void => {
      redactor.learn(value, name);
      this.#unsaved.set(name, { ...this.#unsaved.get(name), [label]: value });
    };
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

  #unsavedOf(name: string): Kept {
    const { vault } = this.#parts;
    const secret = vault.state.secret.get(name);
    const stored = secret ? storedKept(vault, secret) : {};
    const unsaved = Object.entries(this.#unsaved.get(name) ?? {});
    return Object.fromEntries(unsaved.filter(([label, value]) => !stored[label]?.equals(value)));
  }

  /** If it cannot be stored it stays in memory, and goes in with the next change. */
  async #saveIfPossible(name: string): Promise<void> {
    const { vault, amend, log } = this.#parts;
    const unsaved = this.#unsavedOf(name);
    if (Object.keys(unsaved).length === 0) return;
    await amend(name, (latest) => withKept(vault, latest, unsaved)).catch((error: unknown) =>
      log.error({ secret: name }, `The new refresh token of "${name}" cannot be stored: ${messageOf(error)}`),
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
