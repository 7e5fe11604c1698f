import { invalid } from '../../errors.ts';
import type { Finding } from '../../packages/lint/findings.ts';
import { RULES } from '../../packages/lint/rules.ts';
import { columns, type Output } from '../output.ts';

export function findingsText(findings: readonly Finding[]): string {
  const rows = findings.map(({ rule, severity, file, line, message, value }) => [
    `${file}:${line}`,
    { text: severity, style: severity === 'error' ? 'red' : 'yellow' } as const,
    rule,
    value ? `${message} ${value}` : message,
  ]);
  const fixes = [...new Set(findings.map(({ rule }) => rule))].map((rule) => [`${rule}:`, RULES[rule].fix]);
  return `${columns(rows)}\n\n${columns(fixes)}`;
}

/** A result that is also a fatal failure. The envelope has the `data` beside the `error`, for CI to read. */
export function failWith(output: Output, data: object, text: string, problem: Parameters<typeof invalid>): void {
  if (!output.json) output.line(text);
  process.exitCode = output.fail(invalid(...problem), data);
}
