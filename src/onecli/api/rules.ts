import { findRule, ruleFieldsSchema, rulesIn } from '../rules.ts';
import { type Endpoints, NO_CONTENT, ok } from './endpoint.ts';

export const RULE_ENDPOINTS: Endpoints = {
  'GET /rules': ({ state }) => ok(rulesIn(state())),
  'GET /rules/:': ({ state, id }) => ok(findRule(state(), id)),

  'POST /rules': async ({ body, call }) => ({
    status: 201,
    json: await call('onecli.rule.put', { rule: await body(ruleFieldsSchema) }),
  }),

  /** OneCLI answers `success`, and its command prints the reply as a rule. */
  'PATCH /rules/:': async ({ body, call, id }) =>
    ok({ success: true, ...(await call('onecli.rule.put', { id, patch: await body(ruleFieldsSchema.partial()) })) }),

  async 'DELETE /rules/:'({ call, id }) {
    await call('onecli.rule.remove', { id });
    return NO_CONTENT;
  },
};
