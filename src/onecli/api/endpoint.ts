import type * as z from 'zod';
import type { InputOf, OperationName, OutputOf } from '../../admin/perform.ts';
import type { Reply, Route, Visit } from '../../admin/route.ts';
import type { Log } from '../../log.ts';
import type { State } from '../../vault/model.ts';

/** A request that has shown the key. */
export interface Asked {
  readonly visit: Visit;
  readonly log: Log;
  /** What the `:` segments of the endpoint's path stood for. */
  readonly id: string;
  readonly secondId: string;
  /** The vault at this moment. */
  state(): State;
  body<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema>>;
  /** Runs an admin operation, which is the only way that an endpoint changes anything. Throws its failure. */
  call<Name extends OperationName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>>;
}

/** JSON that is still to be masked, or a reply to send as it is. */
export type Outcome = { readonly status: number; readonly json?: unknown } | Reply;

/** By method and path below `/api` or `/v1`. The first that matches is taken. */
export type Endpoints = Readonly<Record<`${Route['method']} /${string}`, (asked: Asked) => Outcome | Promise<Outcome>>>;

export const ok = (json: unknown): Outcome => ({ status: 200, json });
export const SUCCESS = ok({ success: true });
export const NO_CONTENT: Outcome = { status: 204 };
