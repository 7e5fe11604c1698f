import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Core } from '../core.ts';
import type { Log } from '../log.ts';
import type { Serving } from './operation.ts';
import type { Answer, Caller } from './perform.ts';
import type { Admin } from './rights.ts';

export interface AdminParts {
  readonly core: Core;
  readonly log: Log;
  readonly serving: Serving;
  /** What commands on this machine sign in with. */
  readonly localToken: string;
}

/** Says who is asking, as the audit trail names them, or nothing if the request has no credential that it knows. */
export type Identify = (request: IncomingMessage) => string | undefined;

/** A request that has passed its route's check. It can be given to `perform` as the caller. */
export interface Visit extends Caller {
  readonly request: IncomingMessage;
  /** What the `*` of the route's path stood for, not decoded. */
  readonly rest: string;
  readonly query: URLSearchParams;
  /** Reads the body, which may be only a small one on a route that is open to anyone. */
  json(): Promise<unknown>;
}

/** The router sends it as it is, so a body that holds stored text must have been through the redactor. */
export interface Reply {
  readonly status: number;
  readonly type: string;
  readonly body: string | Buffer;
  readonly headers?: OutgoingHttpHeaders;
  /** A status of 500 or above is logged as an error, unless this is set. */
  readonly expected?: true;
}

export interface Route {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Exact, or a prefix if it ends in `*`. The first route that matches is taken. */
  readonly path: string;
  /** An admin, unless this says otherwise. Read-only tokens and sessions pass only where `rights.ts` lets them. */
  readonly access?: 'anyone' | Identify;
  /** What it throws becomes the error reply. A thrown 401 is audited, like a missing token. */
  handle(visit: Visit): Reply | Promise<Reply>;
}

/** Called once, when the server starts. */
export type RouteGroup = (parts: AdminParts) => {
  readonly routes: readonly Route[];
  /** One more way to be an admin, on the routes of every group. */
  readonly identifyAdmin?: (request: IncomingMessage) => Admin | undefined;
};

export const jsonReply = ({ status, json }: Answer): Reply => ({ status, type: 'application/json', body: json });
