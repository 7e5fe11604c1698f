import { randomBytes } from 'node:crypto';

const LINEAGE = /Standin CA [\da-f]{8}/;

/** The part of their names that all the CAs of one installation share. Read from the bytes: a bundle holds hundreds. */
export function lineageOf(certificate: string): string | undefined {
  return LINEAGE.exec(Buffer.from(certificate.replace(/-----.*?-----/g, ''), 'base64').toString('latin1'))?.[0];
}

/** No two are alike, because a trust store finds a CA by its name, and may hold several of ours. */
export function newAuthorityName(predecessor?: string): string {
  const lineage = predecessor && lineageOf(predecessor);
  return `${lineage ?? 'Standin CA'} ${randomBytes(4).toString('hex')}`;
}
