import { X509Certificate } from 'node:crypto';
import { certificatesIn } from './roots.ts';

const WARN_AHEAD_MS = 180 * 24 * 60 * 60 * 1000;

export const expiryOf = (certificate: string): Date => new Date(new X509Certificate(certificate).validTo);

/** `trusted` is the CA in use and, during an overlap, its successor. */
export function caWarning(trusted: string): string | undefined {
  const expiry = expiryOf(trusted);
  const day = expiry.toISOString().slice(0, 10);
  if (certificatesIn(trusted).length > 1)
    return `Two CAs overlap, and the old one is valid until ${day}. When every agent has the new bundle, run: standin ca rotate --finish`;
  if (expiry.getTime() - Date.now() > WARN_AHEAD_MS) return undefined;
  return `Standin's CA is valid only until ${day}. After that, agents will not trust the proxy. Replace it with: standin ca rotate`;
}
