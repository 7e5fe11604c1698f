import type * as z from 'zod';
import { Refusal } from '../errors.ts';
import type { Signer } from '../inject/aws/key.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { GuardedFetch } from './guarded-fetch.ts';

/** Secrets that an issuer hands out along the way, such as a rotated refresh token, by name. */
export type Kept = Readonly<Record<string, Plaintext>>;

export interface Errand<Settings> {
  readonly settings: Settings;
  /** What the operator gave: client credentials, a private key, a store's token. Empty where the kind takes none. */
  readonly material: Plaintext;
  /** The value in use, which is running out or in doubt. Absent the first time. */
  readonly replaces: Plaintext | undefined;
  readonly kept: Kept;
  /**
   * Stored before the new value is used, and also if the errand goes on to fail. All of a secret's versions share what
   * is kept, so the name must tell which material and which issuer it belongs to.
   */
  keep(name: string, value: Plaintext): void;
  /** The only way out, on the secret's own terms for private addresses and CAs. */
  readonly fetch: GuardedFetch;
}

export interface Obtained {
  readonly value: Plaintext;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
}

/** A kind of credential other than a plain key. Each is one module in `kinds/`. */
export interface SourceKind<Settings extends { kind: string } = { kind: string }> {
  /** Stored in the clear and shown to operators, so nothing in them is secret. */
  readonly settings: z.ZodType<Settings>;
  /** It reads files or runs commands, so it can be set only on the machine itself. */
  readonly localOnly?: true;
  /** Its values are minted, and are stored sealed so that a restart mints none. Values from outside stores never are. */
  readonly minted?: true;
  /** The variables that it stands for, unless the operator names others. */
  readonly env?: readonly string[];
  /** For a kind that signs requests. Its material goes into no slot. */
  signer?(material: Plaintext, settings: Settings): Signer;
  /** Checks the material, and gives the secrets in it, to be masked and scrubbed. Absent if the kind takes none. */
  secretsIn?(material: Plaintext, settings: Settings): Plaintext[];
  /** Where an SDK would exchange credentials for a token itself. */
  tokenUrl?(settings: Settings): string;
  /** Gets the value that goes into requests. Absent if that is the material itself. */
  obtain?(errand: Errand<Settings>): Promise<Obtained>;
}

/** The issuer or store said no, and will go on saying so. Any other failure is taken to be passing. */
export function rejectedBySource(cause: string): Refusal {
  return new Refusal(502, 'credential_rejected', cause, 'Connect it again.', false);
}

export const isRejection = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.code === 'credential_rejected';
