import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Posting } from '../../src/audit/posting.ts';
import { findHome, ownFolder } from '../../src/home.ts';
import { homeWith } from '../support/backups.ts';
import { onEngine } from '../support/engine.ts';
import { tempFolder } from '../support/fixtures.ts';
import { operatorOf } from '../support/standin.ts';
import { FORWARDED, findings, REFUSED, record, use } from './trail.ts';

const CALLS = 1500;
const pathOf = (index) => `/${index}/${'€'.repeat(100)}`;

/** Several batches and several reads. Every hundredth call ends only after all have begun, and one never does. */
function manyCalls(call, audit) {
  const late = [];
  for (let index = 0; index < CALLS; index++) {
    const path = Buffer.from(pathOf(index)).toString('latin1');
    if (index % 100 === 0) late.push(call({ path, uses: use('acme') }, null));
    else if (index % 100 === 1) call({ path }, REFUSED);
    else call({ path, uses: use('acme') });
  }
  for (const id of late.slice(1)) audit.end(id, FORWARDED);
}

async function expectEachOnce(env, calls) {
  const { admin } = operatorOf(env);
  expect(await findings(env)).toEqual([]);
  expect(await admin('audit.summary')).toMatchObject({ total: calls });
  await record(env, async (_, audit) => {
    const records = await audit.list({ kind: 'request', after: 0, limit: 2 * calls });
    expect(records.slice(-CALLS).map(({ path }) => path)).toEqual(Array.from({ length: CALLS }, (_, at) => pathOf(at)));
    expect(await audit.usage('acme')).toMatchObject([{ requests: calls - CALLS / 100 }]);
  });
}

test('a long segment gives each record once, with its characters whole, also when it is read twice', async () => {
  const [env, kept] = [await homeWith('acme'), tempFolder()];
  const journal = join(ownFolder(findHome(onEngine(env))), 'journal');
  await record(env, (call, audit) => {
    manyCalls(call, audit);
    audit.flush();
    cpSync(journal, kept, { recursive: true });
  });
  cpSync(kept, journal, { recursive: true });
  await expectEachOnce(env, CALLS);
});

test('a transaction that fails after its batches loses nothing, and the next counts nothing twice', async () => {
  const env = await homeWith('acme');
  await record(env, async (call, audit) => {
    const earlier = call({ uses: use('acme') }, null);
    await audit.settle();
    audit.end(earlier, FORWARDED);
    manyCalls(call, audit);
    const finish = vi.spyOn(Posting.prototype, 'finish').mockRejectedValueOnce(new Error('the disk is full'));
    onTestFinished(() => finish.mockRestore());
    await audit.settle();
    expect(audit.backlog).toBe(1);
    await audit.settle();
    const { counts } = await audit.ask((store) => store.figures());
    expect(counts.records.reduce((sum, [, count]) => sum + count, 0)).toBe(CALLS);
  });
  await expectEachOnce(env, CALLS + 1);
});

test('while the database keeps a tick waiting, segments are still finished and counted refusals journaled', async () => {
  const env = await homeWith('acme');
  const journal = join(ownFolder(findHome(onEngine(env))), 'journal');
  const journaled = () => readdirSync(journal).map((name) => readFileSync(join(journal, name), 'utf8'));
  await record(env, async (call, audit) => {
    let answer;
    audit.ask(() => new Promise((resolve) => (answer = resolve)));
    try {
      call();
      await expect.poll(() => audit.backlog, { timeout: 5000 }).toBe(1);
      const refusal = { status: 403, code: 'host_not_allowed', message: 'No.', fix: '' };
      for (let count = 0; count < 300; count++) audit.refuse({ kind: 'request', agent: 'bot' }, refusal, () => {});
      await expect.poll(() => audit.backlog, { timeout: 5000 }).toBe(2);
      expect(journaled().join('')).toContain('"kind":"summary"');
    } finally {
      answer();
    }
  });
  expect(await operatorOf(env).admin('audit.summary')).toMatchObject({ total: 301 });
});
