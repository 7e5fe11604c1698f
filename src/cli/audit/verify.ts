import type { Finding } from '../../audit/chain.ts';
import { invalid } from '../../errors.ts';
import type { Cli } from '../command.ts';
import { facts, paint, printable } from '../output.ts';
import { withProgress } from '../progress.ts';
import { grouped } from '../words.ts';

const MAX_FINDINGS = 100;

export async function verifyTrail({ call, output }: Cli): Promise<void> {
  const findings: Finding[] = [];
  let records = 0;
  const { startedAt, newest } = await withProgress(true, async (show) => {
    for (let step = await call('audit.verify', {}); ; step = await call('audit.verify', { cursor: step.next })) {
      findings.push(...step.findings);
      records += step.checked;
      show(`Verified ${grouped(records)} of ${grouped(Math.max(records, step.records))} records`);
      if (!step.next || findings.length >= MAX_FINDINGS) return step;
    }
  });
  if (findings.length === 0) {
    return output.result({ verified: true, records, startedAt, newest }, () =>
      [
        paint('green', 'The audit trail is whole.'),
        facts({ Records: grouped(records), 'Chain began': startedAt, 'Newest record': newest }),
      ].join('\n'),
    );
  }
  const messages = findings.slice(0, MAX_FINDINGS).map(({ message }) => message);
  if (findings.length >= MAX_FINDINGS) messages.push('There may be more.');
  for (const message of messages) output.note(printable(message));
  throw invalid(
    'audit_tampered',
    ['The audit trail was changed outside Standin.', ...(output.json ? messages : [])].join(' '),
    'Keep a copy of the data folder, and find out who could write to it. See docs/audit.md.',
  );
}
