import { randomBytes } from 'node:crypto';

export const newKey = (): string => randomBytes(24).toString('hex');

/** With a vendor's prefix and alphabet, as the keys that the proxies swap in have. */
export const newVendorKey = (): string => `sk-${randomBytes(36).toString('base64url')}`;
