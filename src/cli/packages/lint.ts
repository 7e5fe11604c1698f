import { posix, relative, sep } from 'node:path';
import { invalid, messageOf } from '../../errors.ts';
import { findingsOf, type Hit } from '../../packages/lint/findings.ts';
import { toSarif } from '../../packages/lint/sarif.ts';
import { type Cli, hasVault } from '../command.ts';
import { printable } from '../output.ts';
import { plural } from '../words.ts';
import { examine, vaultedIn } from './examine.ts';
import { failWith, findingsText } from './report.ts';

export interface LintFlags {
  strict?: boolean;
  format: 'text' | 'sarif';
}

export async function lint(path: string, { strict = false, format }: LintFlags, cli: Cli): Promise<void> {
  const { output } = cli;
  if (format === 'sarif' && output.json) throw invalid('usage', 'SARIF has no envelope.', 'Leave out --json.');
  const { contents, hits } = await examine(path, cli, strict);
  const { kind, files, skipped } = contents.source;
  let vault = hasVault(cli) ? 'checked' : 'none';
  const vaulted = await vaultedIn(contents, cli).catch((error): Hit[] => {
    vault = 'unavailable';
    output.note(`The vault's values were not looked for. ${printable(messageOf(error))}`);
    return [];
  });
  const findings = findingsOf([...vaulted, ...hits], strict);
  const errors = findings.filter(({ severity }) => severity === 'error').length;

  if (format === 'sarif') {
    const root = relative('.', path).replaceAll(sep, '/');
    const sarif = toSarif(findings, (file) => (kind === 'file' ? root : posix.join(root, file)));
    process.stdout.write(`${printable(output.redactor.stringify(sarif))}\n`);
    if (errors > 0) process.exitCode = 1;
    return;
  }
  const data = { findings, files: files.length, skipped, vault };
  const unread =
    skipped.length > 0
      ? ` Not read: ${printable(skipped.slice(0, 3).join(', '))}${skipped.length > 3 ? ` and ${skipped.length - 3} more` : ''}.`
      : '';
  const summary = `${plural(errors, 'error')} and ${plural(findings.length - errors, 'warning')} in ${plural(files.length, 'file')}.${unread}`;
  if (errors > 0)
    failWith(output, data, findingsText(findings), ['lint_failed', summary, 'Correct the errors, and run it again.']);
  else output.result(data, () => (findings.length > 0 ? `${findingsText(findings)}\n\n${summary}` : summary));
}
