import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { start } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { MiB } from '../support/streams.ts';

const SIZE = 32 * MiB;

/** A tmpfs in a mount namespace of its own. A command run under `enter` has it at `folder`; the test has it at `view`. */
export async function smallDisk() {
  const folder = tempFolder();
  const mount = `mount -t tmpfs -o size=${SIZE},mode=700 tmpfs "$0" && echo mounted && exec cat`;
  const { child, output } = start('unshare', ['-Urm', 'sh', '-c', mount, folder], { input: null });
  await expect.poll(() => output.stdout + output.stderr).toBe('mounted\n');
  const view = `/proc/${child.pid}/root${folder}`;
  const ballast = join(view, 'ballast');
  return {
    folder,
    view,
    enter: ['nsenter', '-t', String(child.pid), '-U', '-m', '--preserve-credentials'],
    /** One write of a bounded size, so that no mistake here can fill a real disk. */
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(SIZE + 1), { flag: 'a' })).toThrow(/ENOSPC/),
    free: () => rmSync(ballast, { force: true }),
  };
}
