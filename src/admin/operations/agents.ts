import * as z from 'zod';
import { invalid, StandinError } from '../../errors.ts';
import { DEFAULT_POLICY } from '../../policy/builtin.ts';
import { hostSchema, nameSchema, ruleSchema } from '../../policy/schema.ts';
import { type Agent, liveGrants, type State } from '../../vault/model.ts';
import { newTokenSeed } from '../../vault/tokens.ts';
import { newAgent, withGrant, withoutGrant } from '../grants.ts';
import { byName, type Context, find, noInput, operation } from '../operation.ts';
import { allPolicies } from './policies.ts';

const named = z.strictObject({ agent: nameSchema });
const withSecret = named.extend({ secret: nameSchema });
const futureSchema = z.iso
  .datetime({ offset: true, abort: true })
  .refine((time) => Date.parse(time) > Date.now(), 'that time has passed')
  .transform((time) => new Date(time).toISOString());

function describe(agent: Agent) {
  const { name, policy, grants, allow, disabled, createdAt } = agent;
  const live = liveGrants(agent);
  return {
    name,
    policy,
    secrets: live.map(({ secret }) => secret),
    grants: grants.map((grant) => ({ ...grant, expired: !live.includes(grant) })),
    allow,
    everySecret: agent.everySecret ?? false,
    replacesForeign: agent.replacesForeign ?? false,
    guards: agent.guards ?? [],
    disabled,
    createdAt,
  };
}

/** The one with this name or, with no name given, the only one there is. */
export function chosenAgent({ agent: agents }: State, name: string | undefined): Agent {
  if (name !== undefined) return find(agents, 'agent', name);
  const [agent, another] = agents.values();
  if (agent && !another) return agent;
  throw agent
    ? invalid('agent_required', 'There is more than one agent.', 'Choose with --agent NAME. See: standin agent list')
    : invalid('agent_required', 'There is no agent yet.', 'Add one with: standin connect github --agent bot');
}

/** One for each grant, with why it cannot be used if it cannot. */
function permissionsOf(agent: Agent, state: State) {
  return describe(agent).grants.flatMap(({ secret: name, grantedAt, expiresAt = null, expired }) => {
    const secret = state.secret.get(name);
    if (!secret) return [];
    const disabled = agent.disabled ? 'agent disabled' : secret.disabled ? 'secret disabled' : undefined;
    const status = expired ? 'expired' : (disabled ?? 'active');
    const { hosts, paths } = secret;
    return { agent: agent.name, policy: agent.policy, secret: name, hosts, paths, grantedAt, expiresAt, status };
  });
}

export type AgentView = ReturnType<typeof describe>;

async function modify(
  name: string,
  detail: string,
  context: Context,
  edit: (agent: Agent, state: State) => Agent,
): Promise<AgentView> {
  const { agent } = await context.change((state) => {
    const agent = edit(find(state.agent, 'agent', name), state);
    return { agent, target: `${name} ${detail}`.trim(), changes: [{ kind: 'agent', put: agent }] };
  });
  return describe(agent);
}

function grantOf(agent: Agent, secret: string): Agent['grants'][number] {
  const grant = agent.grants.find((own) => own.secret === secret);
  if (grant) return grant;
  throw new StandinError(
    404,
    'grant_not_found',
    `Agent "${agent.name}" has no grant of "${secret}".`,
    `See: standin agent show ${agent.name}`,
  );
}

const setDisabled = (disabled: boolean) =>
  operation({ input: named, run: ({ agent }, context) => modify(agent, '', context, (old) => ({ ...old, disabled })) });

export const AGENT_OPERATIONS = {
  'agent.add': operation({
    input: named.extend({ policy: nameSchema.default(DEFAULT_POLICY) }),
    async run({ agent: name, policy }, context) {
      const { agent } = await context.change((state) => {
        if (state.agent.has(name))
          throw new StandinError(
            409,
            'agent_exists',
            `Agent "${name}" exists already.`,
            `See: standin agent show ${name}`,
          );
        const agent = newAgent(name, find(allPolicies(state), 'policy', policy).name);
        return { agent, target: `${name} with policy ${policy}`, changes: [{ kind: 'agent', put: agent }] };
      });
      return describe(agent);
    },
  }),

  'agent.grant': operation({
    input: withSecret.extend({ expiresAt: futureSchema.optional() }),
    run: ({ agent, secret, expiresAt }, context) =>
      modify(agent, expiresAt ? `${secret} until ${expiresAt}` : secret, context, (old, state) =>
        withGrant(old, find(state.secret, 'secret', secret).name, expiresAt),
      ),
  }),

  'agent.revoke': operation({
    input: withSecret,
    run: ({ agent, secret }, context) =>
      modify(agent, secret, context, (old) => withoutGrant(old, grantOf(old, secret).secret)),
  }),

  'agent.default': operation({
    input: withSecret,
    run: ({ agent, secret }, context) =>
      modify(agent, secret, context, (old) => ({
        ...old,
        grants: [grantOf(old, secret), ...withoutGrant(old, secret).grants],
      })),
  }),

  'agent.allow': operation({
    input: named.extend({
      rule: ruleSchema.refine(({ action }) => action !== 'deny', 'deny rules belong in a policy'),
    }),
    run: ({ agent, rule }, context) =>
      modify(agent, JSON.stringify(rule), context, (old) => ({
        ...old,
        allow: [...old.allow.filter((own) => JSON.stringify(own) !== JSON.stringify(rule)), rule],
      })),
  }),

  'agent.disallow': operation({
    input: named.extend({ host: hostSchema }),
    run: ({ agent, host }, context) =>
      modify(agent, host, context, (old) => {
        const allow = old.allow.filter((rule) => rule.host !== host);
        if (allow.length < old.allow.length) return { ...old, allow };
        throw new StandinError(
          404,
          'rule_not_found',
          `Agent "${agent}" was not allowed ${host}.`,
          `See: standin agent show ${agent}`,
        );
      }),
  }),

  'agent.policy': operation({
    input: named.extend({ policy: nameSchema }),
    run: ({ agent, policy }, context) =>
      modify(agent, policy, context, (old, state) => ({
        ...old,
        policy: find(allPolicies(state), 'policy', policy).name,
      })),
  }),

  'agent.disable': setDisabled(true),
  'agent.enable': setDisabled(false),

  'agent.rotate-token': operation({
    input: named,
    run: ({ agent }, context) => modify(agent, '', context, (old) => ({ ...old, tokenSeed: newTokenSeed() })),
  }),

  'agent.remove': operation({
    input: named,
    async run({ agent }, context) {
      await context.change((state) => ({
        target: agent,
        changes: [{ kind: 'agent', remove: find(state.agent, 'agent', agent).name }],
      }));
      return { name: agent };
    },
  }),

  'agent.show': operation({
    input: named,
    run: ({ agent }, { core }) => describe(find(core.vault.state.agent, 'agent', agent)),
  }),

  /** Who may use what. */
  'agent.permissions': operation({
    input: z.strictObject({ agent: nameSchema.optional(), secret: nameSchema.optional() }),
    run({ agent, secret }, { core }) {
      const { state } = core.vault;
      if (secret !== undefined) find(state.secret, 'secret', secret);
      const agents = agent === undefined ? byName(state.agent.values()) : [find(state.agent, 'agent', agent)];
      const all = agents.flatMap((own) => permissionsOf(own, state));
      return { permissions: all.filter((own) => secret === undefined || own.secret === secret) };
    },
  }),

  'agent.list': operation({
    input: noInput,
    run: (_, { core }) => ({ agents: byName(core.vault.state.agent.values()).map(describe) }),
  }),
};
