import { X509Certificate } from 'node:crypto';
import type { Usage } from '../audit/usage.ts';
import type { Core } from '../core.ts';
import { currentVersion, liveGrants, type Secret, type State } from '../vault/model.ts';
import { byName, find } from './operation.ts';
import { healthOf, latest } from './secret-health.ts';

const iso = (time: number): string => new Date(time).toISOString();

/** A secret as it may be shown: nothing of its value, sealed or not. */
function describe(secret: Secret, agents: readonly string[], usage: readonly Usage[], core: Core) {
  const { versions, upstreamCa, ...settings } = secret;
  const version = currentVersion(secret).number;
  return {
    ...settings,
    kind: secret.source?.kind ?? 'static',
    upstreamCa: upstreamCa && new X509Certificate(upstreamCa).subject.replaceAll('\n', ', '),
    upstreamCaPem: upstreamCa,
    agents,
    version,
    ...healthOf(secret, usage, core),
    lastUsedAt: usage.length > 0 ? iso(latest(usage, 'last_at')) : null,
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
  return Map.groupBy(grants, ({ secret }) => secret);
}

/** One secret, or all of them by name. */
export async function viewSecrets(core: Core, name?: string): Promise<SecretView[]> {
  const { state } = core.vault;
  const secrets = name === undefined ? byName(state.secret.values()) : [find(state.secret, 'secret', name)];
  const usage = Map.groupBy(await core.audit.usage(name), ({ secret }) => secret);
  const agents = holders(state);
  return secrets.map((secret) =>
    describe(secret, agents.get(secret.name)?.map(({ agent }) => agent) ?? [], usage.get(secret.name) ?? [], core),
  );
}

export const viewSecret = async (core: Core, name: string): Promise<SecretView> =>
  (await viewSecrets(core, name))[0] as SecretView;
