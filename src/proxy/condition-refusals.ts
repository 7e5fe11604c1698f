import type { Approval, Ending } from '../approvals/approval.ts';
import { Refusal } from '../errors.ts';
import type { CompiledRule } from '../policy/compiled-rule.ts';
import type { Shortfall } from '../policy/rate-counter.ts';

export function rateLimited({ charge: { rule, limit, count }, seconds }: Shortfall): Refusal {
  const allowance = `Rule "${rule}" allows ${limit.burst} per ${limit.window}`;
  const fields = { limit: limit.burst, window: limit.window };
  if (seconds === Number.POSITIVE_INFINITY) {
    const message = `${allowance}, and this batch has ${count} calls.`;
    return new Refusal(429, 'rate_limited', message, 'Send smaller batches.', false, { fields });
  }
  const retryAfter = Math.ceil(seconds);
  const fix = `Try again in ${retryAfter} s.`;
  return new Refusal(429, 'rate_limited', `${allowance}, and that is used up.`, fix, true, { fields, retryAfter });
}

const unapproved = (id: string, message: string, fix: string): Refusal =>
  new Refusal(403, 'manual_approval_denied', message, fix, false, { fields: { approval_id: id } });

export function notApproved({ id, rule }: Approval, ending: Ending): Refusal {
  const held = `Rule "${rule}" held this request for approval`;
  return ending.state === 'denied'
    ? unapproved(
        id,
        `${held}, and it was denied by ${ending.by}${ending.reason ? `: ${ending.reason}` : '.'}`,
        'Do not send it again unless the operator says so.',
      )
    : unapproved(
        id,
        `${held}, and nobody decided in time.`,
        'Ask the operator to watch for it (standin approval list), then send it again.',
      );
}

export const changedWhileHeld = (id: string): Refusal =>
  unapproved(id, 'The request would now carry other secrets than it was approved with.', 'Send it again.');

export const unjudgeable = ({ name }: CompiledRule, cause: string): Refusal =>
  new Refusal(
    400,
    'malformed_body',
    `Rule "${name}" has to know which tools this request calls, and its body cannot be judged: ${cause}.`,
    "Send plain JSON-RPC. If this is no MCP request, ask the operator to give that rule the MCP server's path.",
  );

export const unseenMessages = ({ name }: CompiledRule): Refusal =>
  new Refusal(
    403,
    'blocked_by_policy',
    `Rule "${name}" has to see what is sent, which it cannot in a WebSocket.`,
    'Use plain HTTP requests, or ask the operator to allow this path in a rule above that one.',
  );

export const methodInForm = ({ name }: CompiledRule): Refusal =>
  new Refusal(
    403,
    'blocked_by_policy',
    `Rule "${name}" depends on the method, and this body has a _method field that could change it.`,
    'Send the request with the method that it means, and without that field.',
  );

export const newCondition = ({ name }: CompiledRule): Refusal =>
  new Refusal(
    403,
    'blocked_by_policy',
    `Rule "${name}" came into force during the call, and has to see it before it is sent.`,
    'Make the call again.',
    true,
  );

export const STORE_UNAVAILABLE = new Refusal(
  503,
  'store_unavailable',
  'The store of rate limits and approvals did not answer, so nothing was sent.',
  "Ask the operator to check Standin's database.",
);
