import { shellQuote } from '../shell.ts';

type Variables = Readonly<Record<string, string>>;

const lines = (variables: Variables, line: (name: string, value: string) => string): string =>
  Object.entries(variables)
    .map(([name, value]) => line(name, value))
    .join('\n');

export const ENV_FORMATS = {
  shell: (variables: Variables) => lines(variables, (name, value) => `export ${name}=${shellQuote(value)}`),
  dotenv: (variables: Variables) =>
    lines(
      variables,
      (name, value) => `${name}=${value.includes("'") ? JSON.stringify(value) : value && shellQuote(value)}`,
    ),
  /** For `docker run --env-file`, which takes quotes as part of the value. */
  docker: (variables: Variables) => lines(variables, (name, value) => `${name}=${value}`),
  /** For a stdio server's entry in an MCP configuration. MCP clients pass on almost none of their own variables. */
  mcp: (variables: Variables) => JSON.stringify({ env: variables }, undefined, 2),
};

export type EnvFormat = keyof typeof ENV_FORMATS;
