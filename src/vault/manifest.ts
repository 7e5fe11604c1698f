import { authenticate, type Keys, seal, unseal } from './cipher.ts';

/** Vouches for the vault as a whole. It is stored sealed. */
export interface Manifest {
  /** How many commits there have been. */
  readonly revision: number;
  /** The records' unstored halves, combined. */
  readonly sum: bigint;
  /** Follows from every commit so far, so it tells a later state of this vault from one that branched off an older copy. */
  readonly history: string;
}

export const FIRST_MANIFEST: Manifest = { revision: 0, sum: 0n, history: '' };

export const historyAfter = (keys: Keys, history: string, entry: string): string =>
  authenticate(keys.records, `history ${history} ${entry}`).toString('base64', 0, 32);

export function sealManifest(keys: Keys, { revision, sum, history }: Manifest): string {
  return seal(keys.values, Buffer.from(JSON.stringify([revision, sum.toString(16), history])), 'manifest');
}

export function openManifest(keys: Keys, sealed: string | undefined): Manifest | undefined {
  try {
    const [revision, sum, history] = JSON.parse(unseal(keys.values, sealed ?? '', 'manifest').toString());
    return { revision, sum: BigInt(`0x${sum}`), history };
  } catch {
    return undefined;
  }
}
