import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tryLock } from '../../src/store/lock.ts';
import { tempFolder } from '../support/fixtures.ts';

test('a lock has one holder at a time', () => {
  const file = join(tempFolder(), 'lock');
  const first = tryLock(file);
  expect(tryLock(file)).toBeUndefined();
  first.release();
  expect(() => tryLock(file).release()).not.toThrow();
});
