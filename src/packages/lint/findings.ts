import { maskOf } from '../../redact/plaintext.ts';
import type { Spot } from '../model.ts';
import { RULES, type RuleId, type Severity } from './rules.ts';

/** What a check saw. `value` is in the clear, and goes no further than `findingsOf`. */
export interface Hit {
  readonly rule: RuleId;
  readonly spot: Spot;
  readonly message: string;
  readonly value?: string | undefined;
}

export interface Finding {
  readonly rule: RuleId;
  readonly severity: Severity;
  readonly file: string;
  readonly line: number;
  readonly message: string;
  /** Masked. */
  readonly value: string | undefined;
}

/** A value that several checks see is reported once, by the first of them. */
export function findingsOf(hits: readonly Hit[], strict: boolean): Finding[] {
  const findings = new Map<string, Finding>();
  for (const { rule, spot, message, value } of hits) {
    const [file, line] = [spot.file.path, spot.file.lineAt(spot.start)];
    const id = `${file}\0${line}\0${value || message}`;
    const severity = strict ? 'error' : RULES[rule].severity;
    if (!findings.has(id))
      findings.set(id, { rule, severity, file, line, message, value: value ? maskOf(value) : undefined });
  }
  return [...findings.values()].sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}
