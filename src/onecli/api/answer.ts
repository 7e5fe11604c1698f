import type * as z from 'zod';
import { type OperationName, perform } from '../../admin/perform.ts';
import { jsonReply, type Reply, type Visit } from '../../admin/route.ts';
import { invalid, type Problem, StandinError, toProblem } from '../../errors.ts';
import type { Log } from '../../log.ts';
import { AGENT_ENDPOINTS } from './agents.ts';
import { APPROVAL_ENDPOINTS } from './approvals.ts';
import { APP_ENDPOINTS } from './apps.ts';
import type { Asked, Outcome } from './endpoint.ts';
import { INSTALLATION_ENDPOINTS } from './installation.ts';
import { RULE_ENDPOINTS } from './rules.ts';
import { SECRET_ENDPOINTS } from './secrets.ts';

const ENDPOINTS = Object.entries({
  ...INSTALLATION_ENDPOINTS,
  ...AGENT_ENDPOINTS,
  ...SECRET_ENDPOINTS,
  ...RULE_ENDPOINTS,
  ...APP_ENDPOINTS,
  ...APPROVAL_ENDPOINTS,
}).map(([path, handle]) => ({ pattern: new RegExp(`^${path.replaceAll(':', '([^/]+)')}$`), handle }));

const NO_SUCH_ENDPOINT = new StandinError(
  404,
  'not_supported',
  "Standin does not serve this route of OneCLI's.",
  'See docs/onecli.md for those that it does.',
);

/** Answers a request that has shown the key, in OneCLI's shapes. */
export async function answer(visit: Visit, log: Log): Promise<Reply> {
  const outcome = await dispatch(visit, log).catch(failed);
  if ('body' in outcome) return outcome;
  const { status, json } = outcome;
  return jsonReply({ status, json: json === undefined ? '' : visit.core.redactor.stringify(json) });
}

async function dispatch(visit: Visit, log: Log): Promise<Outcome> {
  const line = `${visit.request.method} /${visit.rest}`;
  for (const { pattern, handle } of ENDPOINTS) {
    const [matched, id = '', secondId = ''] = pattern.exec(line) ?? [];
    if (matched === undefined) continue;
    const asked: Asked = {
      visit,
      log,
      id,
      secondId,
      state: () => visit.core.vault.state,
      body: async (schema) => checked(schema, await visit.json()),
      call: (name, input) => call(name, input, visit),
    };
    return handle(asked);
  }
  throw NO_SUCH_ENDPOINT;
}

function checked<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw invalid('invalid_input', `${path.join('.') || 'body'}: ${message}.`, 'Nothing was changed.');
}

async function call<Output>(name: OperationName, input: unknown, visit: Visit): Promise<Output> {
  const { status, json } = await perform(name, input, visit);
  if (status === 200) return JSON.parse(json);
  const { code, message, fix } = JSON.parse(json).error as Problem;
  throw new StandinError(status, code, message, code === 'value_required' ? 'Send a value with the change.' : fix);
}

/** The `onecli` command shows `error` if it is a string, and nothing else. */
function failed(error: unknown): Outcome {
  const { status, code, message, fix } = toProblem(error);
  return { status, json: { error: `${message.replace(/\.?$/, '.')} ${fix}`, code } };
}
