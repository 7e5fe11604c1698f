import type { Use } from '../audit/record.ts';
import type { Edit } from '../inject/plan.ts';
import { placeOf } from '../inject/slots.ts';
import type { Exchange } from './exchange.ts';
import type { CheckedRequest } from './read-call.ts';

/** A call that has been read, and what it has been given so far. */
export interface Case {
  readonly exchange: Exchange;
  readonly token: string;
  request: CheckedRequest;
  edits: readonly Edit[];
  /** It has met every condition, and is on its way. */
  cleared: boolean;
  /** The limits that have counted it. */
  charged?: readonly string[];
  /** The secrets that it was approved to carry. */
  approvedFor?: readonly string[];
}

export const useOf = ({ credential, slot }: Edit): Use => ({
  secret: credential.name,
  version: credential.version,
  slot: placeOf(slot),
});
