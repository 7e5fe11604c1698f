import { invalid } from '../../errors.ts';

/** A setting that has no default. The schema would refuse it too, but could not name the flag. */
export function required<Value>(value: Value | undefined, flag: string, kind: string): Value {
  if (value !== undefined) return value;
  throw invalid('usage', `A secret of kind ${kind} needs ${flag}.`, `Add ${flag}. See: standin connect --help`);
}
