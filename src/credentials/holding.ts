import type { Refusal } from '../errors.ts';
import type { Lease } from '../inject/credential.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { Obtained } from './kind.ts';

const RENEW_AHEAD_MS = 5 * 60_000;
/** A token that the API rejects is replaced early, but an agent that provokes 401s must not set the pace. */
const DOUBT_AFTER_MS = 30_000;

/** One secret's value from its issuer or store, and when it is due. Times are milliseconds since 1970. */
export class Holding implements Lease {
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

  has({ value, expiresAt }: Obtained): boolean {
    return this.expiresAt === expiresAt && this.value?.equals(value) === true;
  }

  doubt(): void {
    if (Date.now() - this.obtainedAt > DOUBT_AFTER_MS) this.renewAt = 0;
  }
}
