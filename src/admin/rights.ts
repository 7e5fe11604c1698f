import { StandinError } from '../errors.ts';
import type { OperationName } from './perform.ts';
import type { Route } from './route.ts';

/** Someone who has shown the local token, an admin token or a dashboard session. */
export interface Admin {
  /** As the audit trail names them. */
  readonly actor: string;
  /** Of the token that was shown. */
  readonly digest: string;
  readonly readOnly: boolean;
  readonly inBrowser: boolean;
}

/** These change nothing and issue no token. A new operation is closed to read-only tokens until it is listed here. */
export const READS = [
  'status',
  'ca.show',
  'admin.list',
  'secret.list',
  'secret.show',
  'agent.list',
  'agent.show',
  'agent.permissions',
  'policy.list',
  'policy.show',
  'policy.text',
  'policy.check',
  'policy.explain',
  'policy.replay',
  'policy.suggest',
  'approval.list',
  'approval.queue',
  'approval.show',
  'approval.webhook.show',
  'onecli.status',
  'catalog.list',
  'audit.list',
  'audit.show',
  'audit.summary',
  'audit.export',
  'audit.feed',
  'audit.verify',
] as const satisfies readonly OperationName[];

/** What the dashboard's pages do. None issues a token, with which a stolen session could outlive its expiry. */
const BROWSER_CHANGES = [
  'secret.connect',
  'secret.rotate',
  'secret.rollback',
  'secret.disable',
  'secret.enable',
  'secret.remove',
  'oauth.connect',
  'oauth.rotate',
  'oauth.finish',
  'agent.add',
  'agent.grant',
  'agent.revoke',
  'agent.allow',
  'agent.disallow',
  'agent.policy',
  'agent.disable',
  'agent.enable',
  'agent.rotate-token',
  'agent.remove',
  'policy.apply',
  'approval.approve',
  'approval.deny',
] as const satisfies readonly OperationName[];

export type ReadName = (typeof READS)[number];
export type BrowserChangeName = (typeof BROWSER_CHANGES)[number];

const READ_ONLY = new StandinError(
  403,
  'read_only',
  'This token is read-only.',
  'Use one that `standin admin token NAME` made without --read-only.',
);

const NOT_IN_BROWSER = new StandinError(
  403,
  'not_in_dashboard',
  'A dashboard session cannot do this.',
  'Use the command line, or an admin token.',
);

/** Why they may not run this operation, if so. */
export function whyNot({ readOnly, inBrowser }: Admin, operation: string): StandinError | undefined {
  const isAmong = (names: readonly string[]): boolean => names.includes(operation);
  if (isAmong(READS)) return undefined;
  if (readOnly) return READ_ONLY;
  return inBrowser && !isAmong(BROWSER_CHANGES) ? NOT_IN_BROWSER : undefined;
}

/** The first asks `whyNot` of each operation, and the others only read. */
const ROUTES_FOR_ALL = ['POST /admin/*', 'GET /metrics', 'GET /openapi.json'];

export const whyNotAt = (admin: Admin, { method, path }: Pick<Route, 'method' | 'path'>): StandinError | undefined =>
  ROUTES_FOR_ALL.includes(`${method} ${path}`) ? undefined : whyNot(admin, path);
