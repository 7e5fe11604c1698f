import type { SecretView } from '../../admin/secret-view.ts';
import type { CheckResult } from '../../credentials/check.ts';
import type { Source } from '../../vault/model.ts';
import { type Cell, facts, paint, printable, table } from '../output.ts';
import { describeSlot, minuteOf } from '../words.ts';

export function describeSource({ kind, ...settings }: Source): string {
  const shown = Object.entries(settings).filter(([, value]) => value !== undefined);
  return [
    kind,
    ...shown.map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`),
  ].join(' ');
}

export function secretDetails(secret: SecretView): string {
  const exceptions = secret.overrides
    .filter(({ foreign }) => foreign)
    .map((own) => `${own.foreign} on ${own.host ?? ''}${own.path ?? ''}`);
  return facts({
    Secret: `${secret.name}${secret.disabled ? ' (disabled)' : ''}`,
    Service: secret.service,
    Source: secret.source && describeSource(secret.source),
    Hosts: secret.hosts.join(', '),
    Paths: secret.paths.join(', '),
    Slots:
      secret.slots.map(describeSlot).join(', ') ||
      (secret.kind === 'aws'
        ? 'none: it signs requests'
        : 'Authorization (Bearer, token, Basic password) and the usual API-key headers'),
    Variables: secret.env.join(', '),
    Agents: secret.agents.join(', ') || 'none yet',
    Version: `${secret.version}, set ${secret.versions.at(-1)?.createdAt}`,
    'Other credentials':
      secret.foreign === 'refuse' && exceptions.length === 0 ? undefined : [secret.foreign, ...exceptions].join(', '),
    'Placeholder only': secret.placeholderOnly ? 'yes' : undefined,
    Cookies: secret.cookies === 'pass' ? 'passed to the agent' : undefined,
    'Private addresses': secret.allowPrivate ? 'allowed' : undefined,
    'Check URL': secret.checkUrl,
    'Maximum age': secret.maxAgeDays && `${secret.maxAgeDays} days`,
    Problem: secret.problem && { text: secret.problem, style: 'red' },
    'Upstream CA': secret.upstreamCa,
  });
}

function stateOf({ disabled, problem, rejected, overdue }: SecretView): Cell {
  if (disabled) return { text: 'disabled', style: 'dim' };
  if (problem !== undefined || rejected) return { text: rejected ? 'rejected' : 'unavailable', style: 'red' };
  return overdue ? { text: 'overdue', style: 'yellow' } : 'ok';
}

export function secretTable(secrets: readonly SecretView[]): string {
  const rows = secrets.map((secret) => [
    secret.name,
    stateOf(secret),
    secret.version,
    `${secret.ageDays} d`,
    secret.lastUsedAt ? minuteOf(secret.lastUsedAt) : 'never',
    secret.agents.join(', ') || '-',
    secret.hosts.join(', '),
  ]);
  return table(
    ['NAME', 'STATE', 'VERSION', 'AGE', 'LAST USED (UTC)', 'AGENTS', 'HOSTS'],
    rows,
    'No secrets yet. Add one with: standin connect NAME',
  );
}

export function versionTable(versions: SecretView['versions']): string {
  const rows = versions.map(({ number, createdAt, restoredFrom, barred, usedBy }) => [
    number,
    minuteOf(createdAt),
    usedBy.map(({ agent }) => agent).join(', ') || '-',
    [restoredFrom && `copy of ${restoredFrom}`, barred && `no rollback: ${barred}`].filter(Boolean).join(', '),
  ]);
  return table(['VERSION', 'SET (UTC)', 'USED BY', 'NOTE'], rows, '');
}

export function usageTable(versions: SecretView['versions']): string {
  const rows = versions.flatMap(({ number, usedBy }) =>
    usedBy.map(({ agent, requests, first, last }) => [number, agent, requests, first, last]),
  );
  return table(['VERSION', 'AGENT', 'REQUESTS', 'FIRST', 'LAST'], rows, 'No agent used it through Standin.');
}

export function trialNote(trial: CheckResult | undefined): string {
  if (!trial) return '';
  return trial.verdict === 'accepted'
    ? `\nThe service accepts it: ${trial.detail}.`
    : `\n${paint('yellow', 'It could not be tried:')} ${printable(trial.detail)}`;
}
