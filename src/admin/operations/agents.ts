import { z } from 'zod';
import { StandinError } from '../../errors.ts';
import { DEFAULT_POLICY } from '../../policy/builtin.ts';
import { hostSchema, nameSchema, ruleSchema } from '../../policy/schema.ts';
import type { Agent, State } from '../../vault/model.ts';
import { newTokenSeed } from '../../vault/tokens.ts';
import { newAgent, withGrant, withoutGrant } from '../grants.ts';
import { byName, type Context, find, operation } from '../operation.ts';
import { allPolicies } from './policies.ts';

const named = z.strictObject({ agent: nameSchema });
const withSecret = named.extend({ secret: nameSchema });

function describe({ name, policy, grants, allow, disabled, createdAt }: Agent) {
  return { name, policy, secrets: grants.map(({ secret }) => secret), allow, disabled, createdAt };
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
    input: withSecret,
    run: ({ agent, secret }, context) =>
      modify(agent, secret, context, (old, state) => withGrant(old, find(state.secret, 'secret', secret).name)),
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

  'agent.list': operation({
    input: z.strictObject({}),
    run: (_, { core }) => ({ agents: byName(core.vault.state.agent.values()).map(describe) }),
  }),
};
