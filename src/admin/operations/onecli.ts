import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { DEFAULT_ADMIN, urlOf } from '../../addresses.ts';
import {
  agentOn,
  assignedTo,
  childOf,
  findServed,
  servedAgents,
  termsOf,
  withAssigned,
  withSecretMode,
} from '../../onecli/agents.ts';
import { proxyForContainers } from '../../onecli/reach.ts';
import { guardsFor, rulesIn, storeRules } from '../../onecli/rules.ts';
import { currentKey, settingsIn, storeSettings, type Terms } from '../../onecli/settings.ts';
import { nameSchema } from '../../policy/schema.ts';
import type { Agent, Change } from '../../vault/model.ts';
import { newTokenSeed } from '../../vault/tokens.ts';
import { type Context, find, noInput, operation } from '../operation.ts';
import { titleSchema } from '../secret-settings.ts';
import { allPolicies } from './policies.ts';

const secretMode = z.enum(['all', 'selective']).optional();
const foreignMode = z.enum(['replace', 'refuse']).optional();

const putAgent = (put: Agent): Change => ({ kind: 'agent', put });
const inWords = ({ policy, secrets, foreign }: Terms): string =>
  `policy ${policy}, secrets ${secrets}, foreign ${foreign}`;

function describe({ core: { vault }, serving }: Context) {
  const { key, ...terms } = settingsIn(vault.state);
  const { url, warnings } = proxyForContainers(serving);
  return {
    enabled: key !== undefined,
    running: serving !== undefined,
    ...terms,
    containerProxyUrl: url,
    agents: servedAgents(vault.state).map((agent) => ({
      name: agent.name,
      title: agent.title,
      ...termsOf(agent),
      rules: agent.guards?.length ?? 0,
    })),
    warnings: key ? warnings : [],
  };
}

export type OnecliView = ReturnType<typeof describe>;

export const ONECLI_OPERATIONS = {
  /** What is not given stays as it was. Agents that exist are tightened too, and move from the former policy to the new. */
  'onecli.enable': operation({
    input: z.strictObject({
      policy: nameSchema.optional(),
      secrets: secretMode,
      foreign: foreignMode,
      nodeHook: z.boolean().optional(),
    }),
    verbatim: true,
    async run(given, context) {
      await context.change((state) => {
        const old = settingsIn(state);
        const next = {
          policy: find(allPolicies(state), 'policy', given.policy ?? old.policy).name,
          secrets: given.secrets ?? old.secrets,
          foreign: given.foreign ?? old.foreign,
          nodeHook: given.nodeHook ?? old.nodeHook,
          key: old.key ?? { tokenSeed: newTokenSeed(), createdAt: new Date().toISOString() },
        };
        const agents = servedAgents(state).flatMap((agent) => {
          const moved = {
            ...(given.secrets === 'selective' ? withSecretMode(agent, 'selective', state) : agent),
            policy: agent.policy === old.policy ? next.policy : agent.policy,
            replacesForeign: agent.replacesForeign && given.foreign !== 'refuse',
          };
          return inWords(termsOf(moved)) === inWords(termsOf(agent)) ? [] : moved;
        });
        const same = agents.length === 0 && JSON.stringify(next) === JSON.stringify(old);
        return {
          target: [inWords(next), ...agents.map(({ name }) => name)].join('; also for '),
          changes: same ? [] : [storeSettings(next), ...agents.map(putAgent)],
        };
      });
      const { core, serving } = context;
      const env = {
        ONECLI_URL: serving?.adminUrl ?? urlOf(DEFAULT_ADMIN),
        ONECLI_API_KEY: currentKey(core.vault)?.token.reveal() ?? '',
      };
      return { ...(JSON.parse(core.redactor.stringify(describe(context))) as OnecliView), env };
    },
  }),

  'onecli.disable': operation({
    input: noInput,
    async run(_, context) {
      await context.change((state) => {
        const { key, ...terms } = settingsIn(state);
        return { target: "OneCLI's routes", changes: key ? [storeSettings(terms)] : [] };
      });
      return describe(context);
    },
  }),

  'onecli.status': operation({ input: noInput, run: (_, context) => describe(context) }),

  /** An agent that the operator made beforehand keeps its own policy and grants, and comes under the rules. */
  'onecli.agent.add': operation({
    input: z.strictObject({ agent: nameSchema, title: titleSchema, parent: nameSchema.optional() }),
    async run({ agent: name, title, parent }, context) {
      const { created } = await context.change((state) => {
        const known = state.agent.get(name);
        if (known?.title !== undefined) return { created: false, target: name, changes: [] };
        const elder = !known && parent ? findServed(state, parent) : undefined;
        const base = known ?? (elder ? childOf(elder, name) : agentOn(settingsIn(state), name, state));
        // Or a child would be a way around the rules of its parent.
        const inherited = rulesIn(state).flatMap((row) =>
          row.agentId === elder?.name ? { ...row, id: randomUUID(), agentId: name } : [],
        );
        const rows = [...rulesIn(state), ...inherited];
        const agent = { ...base, title, guards: guardsFor(name, rows) };
        const target = `${name}${known ? ', which existed,' : ''} with ${inWords(termsOf(agent))}`;
        return {
          created: !known,
          target,
          changes: [putAgent(agent), ...(inherited.length > 0 ? [storeRules(rows)] : [])],
        };
      });
      return { created };
    },
  }),

  'onecli.agent.set': operation({
    input: z.strictObject({
      agent: nameSchema,
      title: titleSchema.optional(),
      secrets: secretMode,
      foreign: foreignMode,
      /** Replaces the secrets that it is assigned. */
      assigned: z.array(nameSchema).max(10_000).optional(),
      /** Adds one to them. */
      assign: nameSchema.optional(),
    }),
    async run({ agent: name, ...given }, context) {
      await context.change((state) => {
        const { title, secrets, foreign, assign } = given;
        let agent = findServed(state, name);
        if (title) agent = { ...agent, title };
        if (foreign) agent = { ...agent, replacesForeign: foreign === 'replace' };
        if (secrets) agent = withSecretMode(agent, secrets, state);
        const assigned = assign ? [...(given.assigned ?? assignedTo(agent)), assign] : given.assigned;
        if (assigned)
          agent = withAssigned(
            agent,
            assigned.map((secret) => find(state.secret, 'secret', secret).name),
          );
        return { target: `${name} ${JSON.stringify(given)}`, changes: [putAgent(agent)] };
      });
      return describe(context);
    },
  }),
};
