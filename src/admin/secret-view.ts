import { X509Certificate } from 'node:crypto';
import type { Usage } from '../audit/usage.ts';
import type { Core } from '../core.ts';
import { currentVersion, liveGrants, type Secret, type State } from '../vault/model.ts';
import { byName, find } from './operation.ts';

const DAY_MS = 24 * 60 * 60 * 1000;

const iso = (time: number): string => new Date(time).toISOString();
const latest = (rows: readonly Usage[], column: 'last_at' | 'rejected_id' | 'accepted_id'): number =>
  rows.reduce((most, row) => Math.max(most, row[column]), 0);

function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

/** Since the value was first given. A rollback does not make a key younger. */
function ageInDays(secret: Secret): number {
  let version = currentVersion(secret);
  while (version.restoredFrom)
    version = secret.versions.find(({ number }) => number === version.restoredFrom) ?? { ...version, restoredFrom: 0 };
  return Math.floor((Date.now() - Date.parse(version.createdAt)) / DAY_MS);
}

/** A secret as it may be shown: nothing of its value, sealed or not. */
function describe(secret: Secret, agents: readonly string[], usage: readonly Usage[], { keeper }: Core) {
  const { versions, upstreamCa, ...settings } = secret;
  const version = currentVersion(secret).number;
  const current = usage.filter((row) => row.version === version);
  const ageDays = ageInDays(secret);
  return {
    ...settings,
    kind: secret.source?.kind ?? 'static',
    upstreamCa: upstreamCa && new X509Certificate(upstreamCa).subject.replaceAll('\n', ', '),
    upstreamCaPem: upstreamCa,
    agents,
    version,
    ageDays,
    overdue: secret.maxAgeDays !== undefined && ageDays >= secret.maxAgeDays,
    lastUsedAt: usage.length > 0 ? iso(latest(usage, 'last_at')) : null,
    /** The API's last word on this version was 401. */
    rejected: latest(current, 'rejected_id') > latest(current, 'accepted_id'),
    /** Why its issuer or store gave no value the last time. */
    problem: keeper.leaseOf(secret)?.failure?.message,
    versions: versions.map(({ number, createdAt, restoredFrom, barred }) => ({
      number,
      createdAt,
      restoredFrom,
      barred,
      usedBy: usage
        .filter((row) => row.version === number)
        .map(({ agent, requests, first_at, last_at }) => ({
          agent,
          requests,
          first: iso(first_at),
          last: iso(last_at),
        })),
    })),
  };
}

export type SecretView = ReturnType<typeof describe>;

function holders(state: State): Map<string, { agent: string }[]> {
  const grants = byName(state.agent.values()).flatMap((agent) =>
    liveGrants(agent).map(({ secret }) => ({ secret, agent: agent.name })),
  );
  return groupBy(grants, ({ secret }) => secret);
}

/** One secret, or all of them by name. */
export async function viewSecrets(core: Core, name?: string): Promise<SecretView[]> {
  const { state } = core.vault;
  const secrets = name === undefined ? byName(state.secret.values()) : [find(state.secret, 'secret', name)];
  const usage = groupBy(await core.audit.usage(name), ({ secret }) => secret);
  const agents = holders(state);
  return secrets.map((secret) =>
    describe(secret, agents.get(secret.name)?.map(({ agent }) => agent) ?? [], usage.get(secret.name) ?? [], core),
  );
}

export const viewSecret = async (core: Core, name: string): Promise<SecretView> =>
  (await viewSecrets(core, name))[0] as SecretView;

/** What needs the operator's attention, each with its fix. */
export function warningsFor({ name, disabled, overdue, ageDays, maxAgeDays, rejected, problem }: SecretView): string[] {
  if (disabled) return [];
  return [
    overdue &&
      `Secret "${name}" is ${ageDays} days old, and its maximum age is ${maxAgeDays}. Run: standin rotate ${name}`,
    rejected && `The API rejects secret "${name}". Run: standin rotate ${name}`,
    problem !== undefined && `Secret "${name}" cannot be obtained: ${problem}`,
  ].filter((warning) => warning !== false);
}
