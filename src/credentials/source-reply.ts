import { rejectedBySource } from './kind.ts';

/** Statuses that asking again will not change. */
const PLAIN_NO = new Set([400, 401, 403, 404, 422]);
const LONGEST_QUOTE = 240;

/**
 * What a source said, on one short line, for the operator. `hidden` is what the redactor does not know yet.
 * It is cut between words, since half a secret would get past the redactor.
 */
export function quote(said: string, hidden: readonly string[]): string {
  const masked = hidden.reduce((text, secret) => text.replaceAll(secret, '****'), said);
  const line = masked.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return line.length <= LONGEST_QUOTE ? line : `${line.slice(0, line.lastIndexOf(' ', LONGEST_QUOTE) + 1)}...`;
}

/** What to throw for a reply that is not a success. `said` is from `quote`. */
export function failureOf(url: string, status: number, said: string, passing = false): unknown {
  const cause = `${url} answered ${status}${said && `: ${said}`}`;
  return PLAIN_NO.has(status) && !passing ? rejectedBySource(cause) : new Error(cause);
}
