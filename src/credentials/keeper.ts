import { messageOf, Refusal } from '../errors.ts';
import type { Lease } from '../inject/credential.ts';
import { checkSlotValue } from '../inject/value-check.ts';
import type { Log } from '../log.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import { currentVersion, type Secret, type SecretVersion } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { guardedFetch } from './guarded-fetch.ts';
import type { Kept, Obtained, SourceKind } from './kind.ts';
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

/** The name under which a minted token is kept. */
const TOKEN = 'token';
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
  /** What an issuer gave that could not be stored yet. The token it replaces is already spent. */
  unsaved: Kept = {};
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

  /** Asks the source for a value, and stores nothing. Throws a `Refusal` that holds the cause. */
  async obtain(secret: Secret, material: Plaintext, kept: Kept): Promise<Obtained> {
    const { redactor, dialer } = this.#parts;
    const kind = kindOf(secret.source) as Required<SourceKind>;
    try {
      const fetch = guardedFetch(dialer(), secret);
      const obtained = await kind.obtain({ settings: secret.source as never, material, kept, fetch });
      for (const value of [obtained.value, ...Object.values(obtained.keep ?? {})]) redactor.learn(value, secret.name);
      // A lifetime of zero would have a request wait for renewal forever.
      return { ...obtained, expiresAt: Math.max(obtained.expiresAt, Date.now() + 1000) };
    } catch (error) {
      const passing = !(error instanceof Refusal && error.code === 'credential_rejected');
      const cause = error instanceof Refusal ? error.message : messageOf(error);
      throw passing ? new Refusal(503, 'credential_unavailable', cause, '') : error;
    }
  }

  /** The version with what a source gave sealed into it. */
  withObtained(secret: Secret, version: SecretVersion, { value, expiresAt, keep }: Obtained): SecretVersion {
    if (!kindOf(secret.source)?.minted) return version;
    return { ...this.#parts.vault.withKept(secret.name, version, { ...keep, [TOKEN]: value }), expiresAt };
  }

  /** Waits for renewals under way: an issuer may have spent a refresh token, and its successor must be stored. */
  async settle(): Promise<void> {
    await Promise.all([...this.#holdings.values()].map(({ renewal }) => renewal));
  }

  /** A new version, source or CA starts afresh. */
  #holding(secret: Secret): Holding {
    const version = currentVersion(secret);
    const identity = JSON.stringify([version.sealed, secret.source, secret.upstreamCa, secret.allowPrivate]);
    const known = this.#holdings.get(secret.name);
    if (known?.identity === identity) return known;
    const holding: Holding = new Holding(identity, () => this.#renewOnce(secret, holding));
    const value = this.#parts.vault.keptIn(secret, version)[TOKEN];
    if (value && version.expiresAt) holding.take({ value, expiresAt: version.expiresAt });
    this.#holdings.set(secret.name, holding);
    return holding;
  }

  /** It belongs to no caller, so none can cancel it by leaving. */
  #renewOnce(secret: Secret, holding: Holding): Promise<Refusal | undefined> {
    if (holding.failure && Date.now() - holding.failedAt < PAUSE_MS)
      return Promise.resolve(forAgent(secret, holding.failure));
    holding.renewal ??= this.#renew(secret, holding)
      .then(
        () => undefined,
        (error: unknown) => {
          holding.failure =
            error instanceof Refusal ? error : new Refusal(503, 'credential_unavailable', messageOf(error), '');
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

  async #renew(secret: Secret, holding: Holding): Promise<void> {
    const { vault, amend, changed } = this.#parts;
    const isOurs = (version: SecretVersion): boolean => version.sealed === currentVersion(secret).sealed;
    const version = vault.state.secret.get(secret.name)?.versions.find(isOurs);
    if (!version) return;
    const kept = { ...vault.keptIn(secret, version), ...holding.unsaved };
    const obtained = await this.obtain(secret, vault.valueAt(secret, version), kept);
    if (kindOf(secret.source)?.minted) {
      const keep = { ...holding.unsaved, ...obtained.keep };
      holding.unsaved = keep;
      this.#remember(secret.name, Object.values(kept));
      await amend(secret.name, (latest) => ({
        ...latest,
        versions: latest.versions.map((own) =>
          isOurs(own) ? this.withObtained(secret, own, { ...obtained, keep }) : own,
        ),
      }));
      holding.unsaved = {};
    }
    checkSlotValue(obtained.value, secret.name, secret);
    const isNew = !holding.value?.equals(obtained.value);
    holding.take(obtained);
    if (!isNew) return;
    this.#remember(secret.name, [obtained.value]);
    changed();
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
