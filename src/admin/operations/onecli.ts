import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { DEFAULT_ADMIN, urlOf } from '../../addresses.ts';
import { StandinError } from '../../errors.ts';
import {
  agentOn,
  assignedTo,
  childOf,
  isServed,
  servedAgents,
  termsOf,
  withAssigned,
  withSecretMode,
} from '../../onecli/agents.ts';
import { unmappable } from '../../onecli/patterns.ts';
import { proxyForContainers } from '../../onecli/reach.ts';
import { guardsFor, type RuleRow, ruleFieldsSchema, ruleRow, rulesIn, storeRules } from '../../onecli/rules.ts';
import { currentKey, settingsIn, storeSettings, type Terms } from '../../onecli/settings.ts';
import { nameSchema } from '../../policy/schema.ts';
import { shellQuote } from '../../shell.ts';
import type { Agent, Change, State } from '../../vault/model.ts';
import { newTokenSeed } from '../../vault/tokens.ts';
import { type Context, find, operation } from '../operation.ts';
import { titleSchema } from '../secret-settings.ts';
import { allPolicies } from './policies.ts';

const nothing = z.strictObject({});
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

export function findServed(state: State, name: string): Agent {
  const agent = state.agent.get(name);
  if (isServed(agent)) return agent;
  const message = `No agent "${name}" was announced through OneCLI's routes.`;
  throw new StandinError(404, 'agent_not_found', message, 'See them with: standin onecli status');
}

export function findRule(state: State, id: string): RuleRow {
  const row = rulesIn(state).find((own) => own.id === id);
  if (row) return row;
  throw new StandinError(404, 'rule_not_found', 'There is no rule with that id.', 'See them with: onecli rules list');
}

/** The list and the guards that enforce it change together. */
function replaceRules(state: State, rows: readonly RuleRow[]): Change[] {
  const agents = servedAgents(state).flatMap((agent) => {
    const guards = guardsFor(agent.name, rows);
    return JSON.stringify(guards) === JSON.stringify(agent.guards ?? []) ? [] : putAgent({ ...agent, guards });
  });
  return [storeRules(rows), ...agents];
}

/** Under a policy that allows every host, an `allow` holds as it is. Past any other, it is for the operator to say. */
function refuseOpening({ action, enabled, agentId, hostPattern }: RuleRow, state: State): void {
  if (action !== 'allow' || !enabled) return;
  const holders = agentId ? [findServed(state, agentId)] : [settingsIn(state), ...servedAgents(state)];
  const closed = holders.find(({ policy }) => allPolicies(state).get(policy)?.default !== 'allow');
  if (!closed) return;
  throw unmappable(
    `A OneCLI rule cannot allow what policy "${closed.policy}" does not.`,
    `Run: standin agent allow ${agentId ?? 'AGENT'} ${shellQuote(hostPattern)}`,
  );
}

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
    input: nothing,
    async run(_, context) {
      await context.change((state) => {
        const { key, ...terms } = settingsIn(state);
        return { target: "OneCLI's routes", changes: key ? [storeSettings(terms)] : [] };
      });
      return describe(context);
    },
  }),

  'onecli.status': operation({ input: nothing, run: (_, context) => describe(context) }),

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

  /** With an id, the fields given replace that rule's. */
  'onecli.rule.put': operation({
    input: z.union([
      z.strictObject({ id: z.string(), patch: ruleFieldsSchema.partial() }),
      z.strictObject({ rule: ruleFieldsSchema }),
    ]),
    async run(input, context) {
      const { row } = await context.change((state) => {
        const rows = rulesIn(state);
        const old = 'id' in input ? findRule(state, input.id) : undefined;
        const fields = 'rule' in input ? input.rule : ({ ...old, ...input.patch } as RuleRow);
        const row = ruleRow(old?.id ?? randomUUID(), old?.createdAt ?? new Date().toISOString(), fields);
        if (row.agentId) findServed(state, row.agentId);
        refuseOpening(row, state);
        const next = old ? rows.map((own) => (own === old ? row : own)) : [...rows, row];
        return { row, target: JSON.stringify(row), changes: replaceRules(state, next) };
      });
      return row;
    },
  }),

  'onecli.rule.remove': operation({
    input: z.strictObject({ id: z.string() }),
    async run({ id }, context) {
      await context.change((state) => {
        const row = findRule(state, id);
        return {
          target: JSON.stringify(row),
          changes: replaceRules(
            state,
            rulesIn(state).filter((own) => own !== row),
          ),
        };
      });
      return { id };
    },
  }),
};
