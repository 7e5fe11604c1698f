import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { onTestFinished, vi } from 'vitest';
import { SqlAuditStore } from '../../src/audit/store.ts';
import { Core } from '../../src/core.ts';
import { findHome } from '../../src/home.ts';
import { createLog } from '../../src/log.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { CLUSTER, onEngine } from '../support/engine.ts';
import { psql } from '../support/postgres.ts';
import { operatorOf } from '../support/standin.ts';

export const DAY = 86_400_000;
export const FORWARDED = { outcome: 'forwarded', status: 200, ms: 3 };
export const REFUSED = { outcome: 'refused', status: 403, code: 'host_not_allowed', unsent: true };
export const use = (secret, version = 1) => [{ secret, version, slot: 'header:authorization' }];

/** Opens a home with no server, and lets `write` put made-up calls through the real journal. */
export async function record(given, write) {
  const env = onEngine(given);
  const redactor = new Redactor();
  const log = createLog(redactor, 'silent', process.stderr);
  const core = await Core.open({
    home: findHome(env),
    env,
    redactor,
    log,
    openAuditStore: () => new SqlAuditStore(),
  });
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  const call = ({ at, ...entry } = {}, result = FORWARDED) => {
    if (at !== undefined) clock.mockReturnValueOnce(at);
    const id = core.audit.begin({ kind: 'request', agent: 'bot', host: 'a.test', port: 443, path: '/', ...entry });
    if (result) core.audit.end(id, result);
    return id;
  };
  try {
    return await write(call, core.audit);
  } finally {
    clock.mockRestore();
    await core.close();
  }
}

export function edit(env, statements) {
  if (CLUSTER) return void psql(onEngine(env).STANDIN_DATABASE_URL, statements);
  const db = new DatabaseSync(join(env.STANDIN_HOME, 'audit.db'));
  db.exec(statements);
  db.close();
}

/** Everything that a whole verification finds. */
export async function findings(env) {
  const found = [];
  for (let cursor; cursor !== null;) {
    const step = await operatorOf(env).admin('audit.verify', { cursor });
    found.push(...step.findings);
    cursor = step.next;
  }
  return found;
}
