import { isDeepStrictEqual } from 'node:util';
import type { StoredRecord } from './contents.ts';

export interface Difference {
  readonly kind: string;
  readonly name: string;
  readonly effect: 'add' | 'replace' | 'remove';
}

const labelOf = ({ kind, document }: StoredRecord): string => `${kind}/${document.name}`;

/** What putting `after` in the place of `before` does, by name alone. */
export function differences(before: readonly StoredRecord[], after: readonly StoredRecord[]): Difference[] {
  const left = new Map(before.map((record) => [labelOf(record), record]));
  const found: Difference[] = [];
  const note = ({ kind, document }: StoredRecord, effect: Difference['effect']): void =>
    void found.push({ kind, name: document.name, effect });
  for (const record of after) {
    const old = left.get(labelOf(record));
    left.delete(labelOf(record));
    if (!isDeepStrictEqual(old, record)) note(record, old ? 'replace' : 'add');
  }
  for (const record of left.values()) note(record, 'remove');
  return found.sort((a, b) => a.kind.localeCompare(b.kind) || a.name.localeCompare(b.name));
}
