import type * as z from 'zod';
import type { Core } from '../core.ts';
import { invalid, StandinError, toProblem } from '../errors.ts';
import type { Operation, Serving } from './operation.ts';
import { AGENT_OPERATIONS } from './operations/agents.ts';
import { APPROVAL_OPERATIONS } from './operations/approvals.ts';
import { AUDIT_OPERATIONS } from './operations/audit.ts';
import { AUTHORITY_OPERATIONS } from './operations/authority.ts';
import { CATALOG_OPERATIONS } from './operations/catalog.ts';
import { DASHBOARD_OPERATIONS } from './operations/dashboard.ts';
import { INSTALLATION_OPERATIONS } from './operations/installation.ts';
import { LAUNCH_OPERATIONS } from './operations/launch.ts';
import { LOCAL_WORK_OPERATIONS } from './operations/local-work.ts';
import { OAUTH_OPERATIONS } from './operations/oauth.ts';
import { ONECLI_OPERATIONS } from './operations/onecli.ts';
import { ONECLI_RULE_OPERATIONS } from './operations/onecli-rules.ts';
import { PACKAGE_OPERATIONS } from './operations/packages.ts';
import { POLICY_OPERATIONS } from './operations/policies.ts';
import { POLICY_TOOL_OPERATIONS } from './operations/policy-tools.ts';
import { SECRET_OPERATIONS } from './operations/secrets.ts';
import { type Admin, whyNot } from './rights.ts';

const OPERATIONS = {
  ...SECRET_OPERATIONS,
  ...OAUTH_OPERATIONS,
  ...AGENT_OPERATIONS,
  ...LAUNCH_OPERATIONS,
  ...POLICY_OPERATIONS,
  ...POLICY_TOOL_OPERATIONS,
  ...APPROVAL_OPERATIONS,
  ...PACKAGE_OPERATIONS,
  ...ONECLI_OPERATIONS,
  ...ONECLI_RULE_OPERATIONS,
  ...DASHBOARD_OPERATIONS,
  ...CATALOG_OPERATIONS,
  ...AUDIT_OPERATIONS,
  ...INSTALLATION_OPERATIONS,
  ...LOCAL_WORK_OPERATIONS,
  ...AUTHORITY_OPERATIONS,
};

export type OperationName = keyof typeof OPERATIONS;
export type InputOf<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>;
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]['run']>>;

export const OPERATION_NAMES = Object.keys(OPERATIONS) as OperationName[];

export const inputSchemaOf = (name: OperationName): z.ZodType => OPERATIONS[name].input;

export interface Caller {
  readonly core: Core;
  readonly serving: Serving | undefined;
  /** Who is asking, for the audit trail. */
  readonly actor: string;
  /** Limits what they may do. Absent for a command that opened the vault, and on a route with its own check. */
  readonly admin?: Admin | undefined;
}

/** An HTTP status and a JSON text, which has been through the redactor. */
export interface Answer {
  readonly status: number;
  readonly json: string;
}

/** Runs one admin operation. The HTTP API and a command with no server both come through here. */
export async function perform(name: string, input: unknown, caller: Caller): Promise<Answer> {
  const { core, actor, admin } = caller;
  try {
    if (!Object.hasOwn(OPERATIONS, name)) throw UNKNOWN_OPERATION;
    const refusal = admin && whyNot(admin, name);
    if (refusal) {
      await new Promise((written) => core.audit.refuse({ kind: 'admin', actor, action: name }, refusal, written));
      throw refusal;
    }
    const operation: Operation = OPERATIONS[name as OperationName];
    const output = await run(name, operation, input, caller);
    return { status: 200, json: operation.verbatim ? JSON.stringify(output) : core.redactor.stringify(output) };
  } catch (error) {
    return failure(error, core);
  }
}

async function run(name: string, operation: Operation, input: unknown, caller: Caller): Promise<unknown> {
  const { core, serving, actor, admin } = caller;
  const parsed = operation.input.safeParse(input);
  if (!parsed.success) {
    const causes = parsed.error.issues
      .slice(0, 3)
      .map(({ path, message }) => `${path.join('.') || 'input'}: ${message}`);
    throw invalid('invalid_input', causes.join('; '), 'Correct it and try again. Nothing was changed.');
  }
  return operation.run(parsed.data, {
    core,
    serving,
    actor,
    admin,
    perform: (...inner) => run(...inner, caller),
    change: (propose) => core.change(actor, name, propose),
  });
}

export function failure(error: unknown, core: Core): Answer {
  const { status, ...problem } = toProblem(error);
  return { status, json: core.redactor.stringify({ error: problem }) };
}

export const UNKNOWN_OPERATION = new StandinError(
  404,
  'unknown_operation',
  'There is no such operation.',
  'Use POST /admin/<operation>; see docs/admin-api.md.',
);
