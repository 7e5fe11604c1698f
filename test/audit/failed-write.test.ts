import { writeSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { beginChange } from '../../src/audit/admin-change.ts';
import { homeWith } from '../support/backups.ts';
import { findings, record } from './trail.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, writeSync: vi.fn(fs.writeSync) };
});

test('a change whose entry fitted on the disk, in a write that did not, is recorded as failed', async () => {
  const env = await homeWith('acme');
  await record(env, async (call, audit) => {
    const write = writeSync.getMockImplementation();
    writeSync
      .mockImplementationOnce((descriptor, bytes) => write(descriptor, bytes, 0, bytes.indexOf('\n') + 10))
      .mockImplementationOnce(() => {
        throw new Error('ENOSPC: no space left on device');
      });
    const change = beginChange(audit, { kind: 'admin', actor: 'local', action: 'secret.rotate', target: 'acme' });
    call({ path: '/after' }, null);
    await expect(change).rejects.toMatchObject({ status: 503, code: 'audit_unavailable' });
    expect((await audit.list({ kind: 'admin', limit: 1 }))[0]).toMatchObject({
      action: 'secret.rotate',
      outcome: 'failed',
      reason: expect.stringContaining('was not made'),
    });
  });
  expect(await findings(env)).toEqual([]);
});
