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
};

export type EnvFormat = keyof typeof ENV_FORMATS;
