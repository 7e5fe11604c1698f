import type { Audit } from '../audit/audit.ts';
import { type AuditRecord, parseId } from '../audit/record.ts';
import type { Action } from '../policy/compiled-rule.ts';
import { decide, type HostPolicy, type Verdict } from '../policy/decide.ts';
import type { Endpoint } from '../policy/hosts.ts';
import type { McpMessage } from '../policy/mcp.ts';
import { readingsOf } from '../policy/path-readings.ts';
import { OWN_HOST } from '../proxy/directory.ts';
import { overridesIn } from '../proxy/read-call.ts';
import { toBytes } from '../redact/plaintext.ts';
import { pacer } from './pace.ts';

const PAGE = 500;
/** A caller of the admin API waits for a minute. */
const BUDGET_MS = 45_000;

/** A request from the audit trail, as far as its record lets rules see it: no headers, and of the body only tools. */
export interface Recorded {
  readonly record: AuditRecord & { readonly agent: string; readonly method: string; readonly path: string };
  readonly endpoint: Endpoint;
  readonly action: Action;
}

export interface Window {
  readonly agent: string | undefined;
  /** Milliseconds since 1970. */
  readonly since: number;
}

export interface Coverage {
  readonly since: string;
  readonly until: string;
  /** False if there was more than could be read in time. `until` says how far it got. */
  readonly complete: boolean;
}

/** Visits requests from the oldest to the present, one page in memory at a time. */
export async function visitRecorded(
  audit: Pick<Audit, 'list'>,
  { agent, since }: Window,
  visit: (request: Recorded) => void,
): Promise<Coverage> {
  const startedAt = Date.now();
  const now = new Date(startedAt).toISOString();
  const covered = (until: string): Coverage => ({
    since: new Date(since).toISOString(),
    until,
    complete: until === now,
  });
  const pace = pacer();
  // An id is never below its record's time in microseconds.
  for (let after = Math.max(0, since * 1000 - 1); ;) {
    const page = await audit.list({ agent, since, after, limit: PAGE });
    for (const record of page) {
      if (record.time > now) return covered(now);
      const request = recordedIn(record);
      if (request) visit(request);
      await pace();
    }
    const last = page.at(-1);
    if (!last || page.length < PAGE) return covered(now);
    if (Date.now() - startedAt > BUDGET_MS) return covered(last.time);
    after = parseId(last.id) as number;
  }
}

function recordedIn(record: AuditRecord): Recorded | undefined {
  const { kind, agent, host, port, method, path, query, tools } = record;
  if (kind !== 'request' || !agent || !host || !port || !method || path === null) return undefined;
  // A WebSocket's messages have records beside that of its request.
  if (host === OWN_HOST || method === 'MESSAGE') return undefined;
  const paths = readingsOf(toBytes(path || '/'));
  if (!paths) return undefined;
  const methods = [method, ...(method === 'POST' && query ? overridesIn(query) : [])];
  const bodiless: McpMessage[] | undefined = method === 'GET' || method === 'DELETE' ? [{ kind: 'none' }] : undefined;
  const messages = tools?.map((tool): McpMessage => ({ kind: 'call', tool })) ?? bodiless;
  return { record: record as Recorded['record'], endpoint: { host, port }, action: { methods, paths, messages } };
}

/** A CONNECT that was passed on is judged as one again. Without a tunnel rule, its requests would have been seen. */
export function verdictOn(policy: HostPolicy, action: Action): Verdict {
  const by = action.methods[0] === 'CONNECT' ? policy.tunnel : undefined;
  return by ? { allowed: true, by, conditions: by.limit && { limited: [by] } } : decide(policy, action);
}
