import * as z from 'zod';
import { invalid, StandinError } from '../errors.ts';
import { methodSchema, nameSchema, type Rule } from '../policy/schema.ts';
import type { Change, State } from '../vault/model.ts';
import { hostOf, pathOf } from './patterns.ts';

const MAX_RULES = 1000;

/** Strict, because a condition that was passed over would make a rule mean something else. */
export const ruleFieldsSchema = z.strictObject({
  name: z.string().trim().min(1).max(128),
  hostPattern: z.string().max(1024),
  pathPattern: z.string().max(1024).nullish(),
  method: z.union([z.literal(''), methodSchema]).nullish(),
  action: z.enum(['block', 'rate_limit', 'manual_approval', 'allow']),
  enabled: z.boolean().optional(),
  agentId: z.union([z.literal(''), nameSchema]).nullish(),
  rateLimit: z.int().min(1).max(999_999_999).nullish(),
  rateLimitWindow: z.enum(['minute', 'hour', 'day']).nullish(),
});

type Fields = z.infer<typeof ruleFieldsSchema>;

export function ruleRow(id: string, createdAt: string, fields: Fields) {
  const {
    name,
    hostPattern,
    pathPattern,
    method,
    action,
    enabled = true,
    agentId,
    rateLimit,
    rateLimitWindow,
  } = fields;
  const counts = action === 'rate_limit';
  if (counts && !(rateLimit && rateLimitWindow))
    throw invalid('invalid_input', 'A rate_limit rule has no limit.', 'Give rateLimit and rateLimitWindow.');
  return {
    id,
    name,
    hostPattern: hostOf(hostPattern),
    pathPattern: pathOf(pathPattern) ?? null,
    method: method || null,
    action,
    enabled,
    agentId: agentId || null,
    rateLimit: counts ? rateLimit : null,
    rateLimitWindow: counts ? rateLimitWindow : null,
    createdAt,
  };
}

/** A rule as OneCLI's clients list and edit it. What the proxy enforces is the agents' guards, which are made from these. */
export type RuleRow = ReturnType<typeof ruleRow>;

const SETTING = 'onecli.rules';

export const rulesIn = ({ setting }: State): readonly RuleRow[] =>
  (setting.get(SETTING)?.value as RuleRow[] | undefined) ?? [];

export function findRule(state: State, id: string): RuleRow {
  const row = rulesIn(state).find((own) => own.id === id);
  if (row) return row;
  throw new StandinError(404, 'rule_not_found', 'There is no rule with that id.', 'See them with: onecli rules list');
}

export function storeRules(value: readonly RuleRow[]): Change {
  if (value.length > MAX_RULES)
    throw invalid('too_many_rules', `There can be ${MAX_RULES} of OneCLI's rules.`, 'Put them in a policy file.');
  return { kind: 'setting', put: { name: SETTING, value } };
}

const EFFECTS = { block: 'deny', manual_approval: 'approve', rate_limit: 'allow' } as const;

/** Guards allow nothing and all of them hold, so their order cannot lose a block, and an `allow` has no guard. */
export function guardsFor(agent: string, rows: readonly RuleRow[]): Rule[] {
  const guards = new Map<string, Rule>();
  for (const { name, hostPattern, pathPattern, method, action, enabled, agentId, rateLimit, rateLimitWindow } of rows) {
    if (!enabled || action === 'allow' || (agentId ?? agent) !== agent) continue;
    const guard = {
      host: hostPattern,
      methods: method ? [method] : undefined,
      path: pathPattern ?? undefined,
      action: EFFECTS[action],
      limit: rateLimit ? `${rateLimit}/${rateLimitWindow}` : undefined,
    };
    // Equal limits share a counter, so a twin would have each request counted twice.
    guards.set(JSON.stringify(guard), { name, ...guard });
  }
  return [...guards.values()];
}
