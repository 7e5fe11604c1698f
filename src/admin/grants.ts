import { DEFAULT_POLICY } from '../policy/builtin.ts';
import { type Agent, liveGrants } from '../vault/model.ts';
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

/** A new grant goes last, so it changes no default. One that is still in force keeps its place, and takes the new end. */
export function withGrant(agent: Agent, secret: string, expiresAt?: string): Agent {
  const held = liveGrants(agent).find((grant) => grant.secret === secret);
  if (held)
    return {
      ...agent,
      grants: agent.grants.map((own) => (own === held ? { ...own, expiresAt, implied: undefined } : own)),
    };
  const grant = { secret, grantedAt: new Date().toISOString(), expiresAt };
  return { ...agent, grants: [...withoutGrant(agent, secret).grants, grant] };
}

/** For an agent that gets every secret. A grant that it has, even an expired one, stays as it is. */
export function withImplied(agent: Agent, secrets: readonly string[]): Agent {
  const held = new Set(agent.grants.map(({ secret }) => secret));
  const grantedAt = new Date().toISOString();
  const more = secrets.flatMap((secret) => (held.has(secret) ? [] : { secret, grantedAt, implied: true }));
  return { ...agent, grants: [...agent.grants, ...more] };
}

export function withoutGrant(agent: Agent, secret: string): Agent {
  return { ...agent, grants: agent.grants.filter((grant) => grant.secret !== secret) };
}
