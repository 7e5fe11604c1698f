import { type Command, InvalidArgumentError } from 'commander';
import type { InputOf, OperationName, OutputOf } from '../admin/perform.ts';
import { expectsVault, findHome } from '../home.ts';
import type { Output } from './output.ts';

/** What every command is given. */
export interface Cli {
  readonly output: Output;
  readonly env: NodeJS.ProcessEnv;
  call<Name extends OperationName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>>;
}

/** Any admin call would make a vault, under a master key that the operator may not have meant. Looking must not. */
export const hasVault = ({ env }: Pick<Cli, 'env'>): boolean => Boolean(env.STANDIN_URL) || expectsVault(findHome(env));

export type CommandSet = (program: Command, cli: Cli) => void;

/** The parser of a flag that may be repeated. */
export const repeatable = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above zero.');
}

export const examples = (...lines: string[]): ['after', string] => [
  'after',
  `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`,
];
