/// <reference path="../../src/proxy/reply/ws.d.ts" />
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Entry, Result } from '../../src/audit/record.ts';
import { SqlAuditStore } from '../../src/audit/store.ts';
import { TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { Core } from '../../src/core.ts';
import { findHome } from '../../src/home.ts';
import { createLog } from '../../src/log.ts';
import { createDialer } from '../../src/proxy/upstream/create-dialer.ts';
import { Redactor } from '../../src/redact/redactor.ts';

const SPAN_MS = 23 * 60 * 60 * 1000;
/** As under load: calls that are under way at once, and calls in one journal segment. */
const AT_ONCE = 32;
const SEGMENT = 20_000;

/** 20 agents with 5 of 40 hosts each. One call in 100 is refused at a host never named before, and the first is rare. */
function call(index: number): [Entry, Result] {
  const agent = index % 20;
  const host = (agent * 2 + (Math.floor(index / 20) % 5)) % 40;
  const entry: Entry = {
    kind: 'request',
    agent: index === 0 ? 'rare' : `agent-${agent}`,
    source: '127.0.0.1',
    host: `api.service-${host}.test`,
    port: 443,
    method: 'POST',
    path: `/v1/things/${index}`,
    uses: [{ secret: `key-${host}`, version: index < 1000 ? 1 : 2, slot: 'header:authorization' }],
  };
  if (index % 100 === 99) {
    const refusal = { outcome: 'refused', status: 403, code: 'host_not_allowed', unsent: true } as const;
    return [{ ...entry, host: `h${index}.test`, uses: undefined }, refusal];
  }
  if (index % 10_007 === 1) return [entry, { outcome: 'failed', status: 502, code: 'upstream_failed', ms: 9 }];
  return [entry, { outcome: 'forwarded', status: index % 53 === 0 ? 404 : 200, ms: index % 900 }];
}

/** Writes records through the real journal and ingestion, on a clock that spreads them over the last day. */
export async function fill(env: NodeJS.ProcessEnv, records: number): Promise<{ cpuMicroseconds: number }> {
  const redactor = new Redactor(TOKEN_PATTERNS);
  const core = await Core.open({
    home: findHome(env),
    env,
    redactor,
    log: createLog(redactor, 'error', process.stderr),
    makeDialer: () => createDialer(env, redactor, { ownCas: () => [] }),
    openAuditStore: () => new SqlAuditStore(),
  });
  const realNow = Date.now;
  const start = realNow() - SPAN_MS;
  const before = process.cpuUsage();
  let index = 0;
  Date.now = () => start + Math.floor((index / records) * SPAN_MS);
  try {
    while (index < records) {
      const running: [number, Result][] = [];
      for (; running.length < AT_ONCE && index < records; index++) {
        const [entry, result] = call(index);
        running.push([core.audit.begin(entry), result]);
      }
      core.audit.flush();
      if (index % SEGMENT === 0) await core.audit.settle().then(() => nextTurn());
      for (const [id, result] of running) core.audit.end(id, result);
    }
  } finally {
    await core.close();
    Date.now = realNow;
  }
  const { user, system } = process.cpuUsage(before);
  return { cpuMicroseconds: (user + system) / records };
}
