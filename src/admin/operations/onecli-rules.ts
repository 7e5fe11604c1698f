import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { findServed, servedAgents } from '../../onecli/agents.ts';
import { unmappable } from '../../onecli/patterns.ts';
import {
  findRule,
  guardsFor,
  type RuleRow,
  ruleFieldsSchema,
  ruleRow,
  rulesIn,
  storeRules,
} from '../../onecli/rules.ts';
import { settingsIn } from '../../onecli/settings.ts';
import { shellQuote } from '../../shell.ts';
import type { Change, State } from '../../vault/model.ts';
import { operation } from '../operation.ts';
import { allPolicies } from './policies.ts';

/** The list and the guards that enforce it change together. */
function replaceRules(state: State, rows: readonly RuleRow[]): Change[] {
  const agents = servedAgents(state).flatMap((agent): Change[] => {
    const guards = guardsFor(agent.name, rows);
    return JSON.stringify(guards) === JSON.stringify(agent.guards ?? [])
      ? []
      : [{ kind: 'agent', put: { ...agent, guards } }];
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

export const ONECLI_RULE_OPERATIONS = {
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
