import { parsePlaceholder } from '../inject/placeholders.ts';
import { isReservedVariable } from '../launch/environment.ts';

const STANDIN_TOKEN = /standin_(agent|admin|local)_/;
/** Reserved, but never set by `standin env`. */
const OPERATORS_OWN = /^(PATH|HOME|SHELL|USER|NODE_OPTIONS|(LD|DYLD)_\w*)$/;

/**
 * For a program that runs on the operator's behalf: less Standin's settings, and whatever `standin env` put in the
 * shell. A company's own proxy stays.
 */
export function operatorEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const variables = Object.entries(env) as [string, string][];
  const isAgentShell = variables.some(([name, value]) => /^https?_proxy$/i.test(name) && STANDIN_TOKEN.test(value));
  const isForAgents = (name: string, value: string): boolean =>
    (isReservedVariable(name) && !OPERATORS_OWN.test(name)) || Boolean(parsePlaceholder(value));
  return Object.fromEntries(
    variables.filter(
      ([name, value]) =>
        !/^(STANDIN|NODE_CHANNEL)_/i.test(name) &&
        !STANDIN_TOKEN.test(value) &&
        !(isAgentShell && isForAgents(name, value)),
    ),
  );
}
