import * as z from 'zod';
import type { Core, Proposal } from '../core.ts';
import { StandinError } from '../errors.ts';
import type { Limits } from '../proxy/limits.ts';
import type { EgressProxy } from '../proxy/proxy.ts';
import type { Replica } from '../replicas/replica.ts';
import type { State } from '../vault/model.ts';
import type { Admin } from './rights.ts';

/** What a running server knows about itself. */
export interface Serving {
  readonly pid: number;
  readonly proxyUrl: string;
  readonly adminUrl: string;
  readonly publicUrl: string | undefined;
  readonly startedAt: string;
  readonly limits: Limits;
  readonly proxy: EgressProxy;
  /** Absent on a single machine. */
  readonly replica: Replica | undefined;
}

export interface Context {
  readonly core: Core;
  /** Absent when a command opened the vault itself. */
  readonly serving: Serving | undefined;
  /** Who is asking, as the audit trail names them. */
  readonly actor: string;
  /** Absent unless they showed an admin's token over HTTP. */
  readonly admin?: Admin | undefined;
  /** Runs another operation as a part of this one, with its own checks and under its own name. */
  perform(name: string, operation: Operation, input: unknown): Promise<unknown>;
  /** Makes a change, recorded under the operation's name and its caller's. */
  change<Made extends Proposal>(propose: (state: State) => Made): Promise<Made>;
}

export interface Operation<Input extends z.ZodType = z.ZodType, Output = unknown> {
  readonly input: Input;
  /** Its reply skips the redactor: it is a Standin token that was asked for, or text that is masked already. */
  readonly verbatim?: true;
  run(input: z.output<Input>, context: Context): Output | Promise<Output>;
}

export const operation = <Input extends z.ZodType, Output>(
  definition: Operation<Input, Output>,
): Operation<Input, Output> => definition;

export const noInput = z.strictObject({});

/** For what no token may do, since a token can leak. `message` says what that is. */
export function requireLocal({ actor }: Context, message: string): void {
  if (actor !== 'local')
    throw new StandinError(403, 'local_only', message, 'Run the command there, without STANDIN_URL.');
}

export function find<Item>(items: ReadonlyMap<string, Item>, kind: string, name: string): Item {
  const item = items.get(name);
  if (item) return item;
  throw new StandinError(
    404,
    `${kind}_not_found`,
    `There is no ${kind} named "${name}".`,
    `See the names with: standin ${kind} list`,
  );
}

export const byName = <Item extends { readonly name: string }>(items: Iterable<Item>): Item[] =>
  [...items].sort((a, b) => (a.name < b.name ? -1 : 1));
