import { DEFAULT_POLICY } from '../policy/builtin.ts';
import type { Agent } from '../vault/model.ts';
import { newTokenSeed } from '../vault/tokens.ts';

export function newAgent(name: string, policy: string = DEFAULT_POLICY): Agent {
  return {
    name,
    policy,
    allow: [],
    grants: [],
    tokenSeed: newTokenSeed(),
    disabled: false,
    createdAt: new Date().toISOString(),
  };
}

/** A new grant goes last, so it changes no default. */
export function withGrant(agent: Agent, secret: string): Agent {
  if (agent.grants.some((grant) => grant.secret === secret)) return agent;
  return { ...agent, grants: [...agent.grants, { secret, grantedAt: new Date().toISOString() }] };
}

export function withoutGrant(agent: Agent, secret: string): Agent {
  return { ...agent, grants: agent.grants.filter((grant) => grant.secret !== secret) };
}
