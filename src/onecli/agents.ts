import { newAgent, withGrant, withImplied } from '../admin/grants.ts';
import { byName } from '../admin/operation.ts';
import { StandinError } from '../errors.ts';
import { type Agent, liveGrants, type State } from '../vault/model.ts';
import { typeOf } from './secrets.ts';
import type { Terms } from './settings.ts';

/** The routes see only the agents that were announced through them, which is how an agent gets a title. */
export const isServed = (agent: Agent | undefined): agent is Agent => agent?.title !== undefined;

export const servedAgents = (state: State): Agent[] => byName(state.agent.values()).filter(isServed);

export const termsOf = ({ policy, everySecret, replacesForeign }: Agent): Terms => ({
  policy,
  secrets: everySecret ? 'all' : 'selective',
  foreign: replacesForeign ? 'replace' : 'refuse',
});

/** The secrets that it would keep if it were made selective. */
export const assignedTo = (agent: Agent): string[] =>
  liveGrants(agent).flatMap(({ secret, implied }) => (implied ? [] : secret));

const oldestFirst = (state: State) =>
  [...state.secret.values()].sort(
    (a, b) => Date.parse(a.versions[0]?.createdAt ?? '') - Date.parse(b.versions[0]?.createdAt ?? ''),
  );

/** "Every secret" is real grants, so that every view, `agent revoke` and the end of streams treat it like any other. */
export function withSecretMode(agent: Agent, mode: Terms['secrets'], state: State): Agent {
  if (mode === 'selective')
    return { ...agent, everySecret: false, grants: agent.grants.filter(({ implied }) => !implied) };
  // Asking again must not give back what the operator has revoked.
  if (agent.everySecret) return agent;
  return withImplied(
    { ...agent, everySecret: true },
    oldestFirst(state).map(({ name }) => name),
  );
}

/** Grants keep their order, and their end. One that has expired stays, or NanoClaw would renew it at the next spawn. */
export function withAssigned(agent: Agent, secrets: readonly string[]): Agent {
  const wanted = new Set(secrets);
  const held = new Set(agent.grants.map(({ secret }) => secret));
  const live = new Set(liveGrants(agent));
  const grants = agent.grants.flatMap((grant) => {
    if (!live.has(grant)) return grant;
    return agent.everySecret || wanted.has(grant.secret) ? { ...grant, implied: !wanted.has(grant.secret) } : [];
  });
  return [...wanted].reduce<Agent>((next, secret) => (held.has(secret) ? next : withGrant(next, secret)), {
    ...agent,
    grants,
  });
}

/** As in OneCLI, a new agent is assigned the oldest Anthropic secret, without which it could not think. */
export function agentOn(terms: Terms, name: string, state: State): Agent {
  const model = oldestFirst(state).find((secret) => typeOf(secret) === 'anthropic' && !secret.disabled);
  const agent = { ...newAgent(name, terms.policy), replacesForeign: terms.foreign === 'replace' };
  return withSecretMode(withAssigned(agent, model ? [model.name] : []), terms.secrets, state);
}

/** All but its identity is its parent's, so that it is no way around a limit, an approval or `agent disable`. */
export function childOf(parent: Agent, name: string): Agent {
  const { tokenSeed, createdAt } = newAgent(name);
  return { ...parent, name, tokenSeed, createdAt };
}

export function findServed(state: State, name: string): Agent {
  const agent = state.agent.get(name);
  if (isServed(agent)) return agent;
  const message = `No agent "${name}" was announced through OneCLI's routes.`;
  throw new StandinError(404, 'agent_not_found', message, 'See them with: standin onecli status');
}
