import { X509Certificate } from 'node:crypto';

const WARN_AHEAD_MS = 180 * 24 * 60 * 60 * 1000;

export const expiryOf = (certificate: string): Date => new Date(new X509Certificate(certificate).validTo);

export function caWarning(certificate: string): string | undefined {
  const expiry = expiryOf(certificate);
  if (expiry.getTime() - Date.now() > WARN_AHEAD_MS) return undefined;
  return `Standin's CA is valid only until ${expiry.toISOString().slice(0, 10)}. After that, agents will not trust the proxy.`;
}
