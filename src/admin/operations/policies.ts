import * as z from 'zod';
import { BUILTIN_POLICIES } from '../../policy/builtin.ts';
import { nameSchema, type Policy, policySchema } from '../../policy/schema.ts';
import { readPolicy, writePolicy } from '../../policy-tools/policy-text.ts';
import type { Change, State } from '../../vault/model.ts';
import { byName, find, noInput, operation } from '../operation.ts';

/** One that was applied takes the place of a shipped one with its name. */
export const allPolicies = (state: State): ReadonlyMap<string, Policy> =>
  new Map([...BUILTIN_POLICIES, ...state.policy]);

/** A policy, or the YAML or JSON text of one for `readPolicy`. A plain union would hide what is wrong with an object. */
export const policyOrTextSchema = z.custom<string | z.input<typeof policySchema>>().transform((given, context) => {
  if (typeof given === 'string') return given;
  const { data, error } = policySchema.safeParse(given);
  for (const { path, message } of error?.issues.slice(0, 3) ?? []) context.addIssue({ code: 'custom', path, message });
  return data ?? z.NEVER;
});

function describe(policy: Policy, state: State) {
  const agents = byName(state.agent.values()).filter((agent) => agent.policy === policy.name);
  return { ...policy, agents: agents.map(({ name }) => name) };
}

export const POLICY_OPERATIONS = {
  'policy.apply': operation({
    input: z.strictObject({ policy: policyOrTextSchema, agents: z.array(nameSchema).default([]) }),
    async run({ policy: given, agents }, context) {
      const policy = await readPolicy(given);
      await context.change((state) => ({
        target: `${policy.name}: default ${policy.default}, ${policy.rules.length} rules${agents.length > 0 ? `, for ${agents.join(', ')}` : ''}`,
        changes: [
          { kind: 'policy', put: policy },
          ...agents.map(
            (agent): Change => ({ kind: 'agent', put: { ...find(state.agent, 'agent', agent), policy: policy.name } }),
          ),
        ],
      }));
      return describe(policy, context.core.vault.state);
    },
  }),

  'policy.show': operation({
    input: z.strictObject({ name: nameSchema }),
    run: ({ name }, { core }) => ({ policy: find(allPolicies(core.vault.state), 'policy', name) }),
  }),

  /** A policy as YAML. If `masked`, applying the text would turn a part of a rule into wildcards. */
  'policy.text': operation({
    input: z.strictObject({ name: nameSchema }),
    async run({ name }, { core }) {
      const text = await writePolicy(find(allPolicies(core.vault.state), 'policy', name));
      return { text, masked: core.redactor.mask(text) !== text };
    },
  }),

  /** Reads a draft as `policy.apply` would, and stores nothing. */
  'policy.check': operation({
    input: z.strictObject({ draft: z.string() }),
    run: async ({ draft }) => ({ name: (await readPolicy(draft)).name }),
  }),

  'policy.list': operation({
    input: noInput,
    run: (_, { core: { vault } }) => ({
      policies: byName(allPolicies(vault.state).values()).map((policy) => describe(policy, vault.state)),
    }),
  }),
};
