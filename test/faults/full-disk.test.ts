import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeFileAtomically } from '../../src/home.ts';
import { Ordeal } from './ordeal.ts';
import { smallDisk } from './small-disk.ts';

async function onSmallDisk() {
  const disk = await smallDisk();
  const ordeal = await Ordeal.begin({ disk });
  const ready = async () => (await fetch(`${ordeal.server.adminUrl}/ready`)).status;
  /** Whatever the server frees is taken too, until the journal cannot be written. */
  const exhaust = () =>
    expect
      .poll(async () => {
        disk.fill();
        return (await ordeal.call()).refusal;
      })
      .toBe('audit_unavailable');
  return { disk, ordeal, ready, exhaust };
}

test('a disk that fills under requests and rotations stops both, and they go on once there is room', async () => {
  const { disk, ordeal, ready, exhaust } = await onSmallDisk();
  ordeal.underLoad();
  ordeal.keepDoing(() => ordeal.rotate());
  for (let round = 0; round < 3; round++) {
    await ordeal.served(100);
    await exhaust();
    disk.free();
    await expect.poll(ready).toBe(200);
  }
  await ordeal.expectUnharmed();
  expect((await ordeal.records()).filter(({ outcome }) => outcome === 'in_flight')).toEqual([]);
});

test('a file that there was no room for leaves no draft behind', async () => {
  const disk = await smallDisk();
  disk.fill();
  expect(() => writeFileAtomically(`${disk.view}/file`, 'text')).toThrow(/ENOSPC/);
  expect(readdirSync(disk.view)).toEqual(['ballast']);
});

test('records that the database has no room for wait in the journal, also through kill -9', async () => {
  const { disk, ordeal, exhaust } = await onSmallDisk();
  ordeal.underLoad();
  await ordeal.served(100);
  await exhaust();
  await expect
    .poll(() => {
      disk.fill();
      return ordeal.server.output.stderr;
    })
    .toContain('waiting in the journal');
  await ordeal.kill();

  disk.fill();
  await expect(ordeal.start()).rejects.toThrow(/full|no space|I\/O/i);
  disk.free();
  await ordeal.start();
  await ordeal.served(20);
  await ordeal.expectUnharmed();
});

test('a change that the vault has no room for is not made, and the next one is', async () => {
  const { disk, ordeal } = await onSmallDisk();
  const rules = Array.from({ length: 2000 }, (_, n) => ({ host: `host${n}.invalid`, action: 'deny' }));
  const apply = () => ordeal.operator.admin('policy.apply', { policy: { name: 'long', rules }, agents: ['bot'] });
  // The journal's last page still has room for the change's record, unless the segment has just been changed.
  const cause = async () => {
    disk.free();
    await ordeal.call();
    disk.fill();
    return apply().catch(({ message }) => message);
  };
  await expect.poll(cause).toMatch(/disk is full/);
  disk.free();
  expect(JSON.stringify(await ordeal.operator.admin('policy.list'))).not.toContain('"long"');
  expect(await ordeal.rotate()).toBeUndefined();
  await ordeal.kill();
  await ordeal.start();
  await ordeal.expectUnharmed();
});
