import type { Refusal } from '../errors.ts';
import type { PathPattern } from '../policy/path-pattern.ts';
import type { ByteString, Plaintext } from '../redact/plaintext.ts';
import type { Signer } from './aws/key.ts';
import type { Slot } from './slots.ts';

export type ForeignMode = 'refuse' | 'replace' | 'pass';

/** How a secret behaves. Any of it can differ by host and path. */
export interface Conduct {
  readonly slots: readonly Slot[];
  readonly placeholderOnly: boolean;
  readonly foreign: ForeignMode;
}

/** How long a value from an issuer or a store is good for. Times are milliseconds since 1970. */
export interface Lease {
  readonly renewAt: number;
  readonly expiresAt: number;
  /** Joins the renewal under way, or starts one. After it, a new snapshot holds the new value. */
  renew(): Promise<Refusal | undefined>;
  /** The API has rejected the value. */
  doubt(): void;
}

/** A granted secret, as it applies to one host. */
export interface Credential extends Conduct {
  readonly name: string;
  readonly version: number;
  /** Not to be used once its lease has expired, or before the first one. */
  readonly value: Plaintext;
  readonly lease?: Lease | undefined;
  /** A secret that signs has no slots, and an empty value. */
  readonly signer?: Signer | undefined;
  readonly env: readonly string[];
  /** Empty for every path. */
  readonly paths: readonly PathPattern[];
  readonly byPath: readonly (Partial<Conduct> & { readonly path: PathPattern })[];
  readonly fromCatalog: boolean;
  readonly upstreamCa: string | undefined;
  readonly allowPrivate: boolean;
  readonly passCookies: boolean;
}

/** A credential as it applies to one request. */
export interface Candidate extends Conduct {
  readonly credential: Credential;
  readonly scope: 'inside' | 'outside' | 'ambiguous';
  readonly narrowness: number;
}

export function candidateFor(credential: Credential, readings: readonly ByteString[]): Candidate {
  let { slots, placeholderOnly, foreign } = credential;
  for (const override of credential.byPath) {
    if (!override.path.covers(readings)) continue;
    slots = override.slots ?? slots;
    placeholderOnly = override.placeholderOnly ?? placeholderOnly;
    foreign = override.foreign ?? foreign;
  }
  let scope: Candidate['scope'] = credential.paths.length === 0 ? 'inside' : 'outside';
  let narrowness = 0;
  for (const path of credential.paths) {
    if (path.covers(readings)) {
      scope = 'inside';
      // `/*` is every path, the same as no pattern.
      narrowness = Math.max(narrowness, path.narrowness - 1);
    } else if (scope === 'outside' && readings.some((reading) => path.covers([reading]))) scope = 'ambiguous';
  }
  return { credential, slots, placeholderOnly, foreign, scope, narrowness };
}
