import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLIENTS } from './clients.ts';

test('the compatibility table lists exactly what is tested', () => {
  const page = readFileSync(new URL('../../docs/clients.md', import.meta.url), 'utf8').replaceAll('`', '');
  const rows = page.slice(page.indexOf('| Client ')).split('\n\n')[0].split('\n').slice(2);
  expect(rows.map((row) => row.split(/ *\| */).slice(1, 4))).toEqual([
    ...CLIENTS.map(({ name, run, env }) => [name, run, env]),
    // It has a file of its own, and runs only in the sandbox, where it cannot reach its vendor.
    ['Claude Code', 'yes', 'not tried'],
  ]);
});
