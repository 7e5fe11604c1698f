import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { newKey } from '../support/fixtures.ts';
import { startStandin } from '../support/standin.ts';

test('status warns of each enabled secret that needs it, by name', async () => {
  const { admin, env } = await startStandin();
  for (const [name, maxAgeDays] of Object.entries({ zulu: 1, alpha: 2, young: 9, off: 1, ageless: undefined }))
    await admin('secret.connect', { name, maxAgeDays, value: newKey(), hosts: [`${name}.test`], check: false });
  await admin('secret.disable', { name: 'off' });
  skipSeconds(3 * 86_400);

  expect((await standin(['status'], { env })).stdout.match(/^Secret ".*/gm)).toEqual([
    'Secret "alpha" is 3 days old, and its maximum age is 2. Run: standin rotate alpha',
    'Secret "zulu" is 3 days old, and its maximum age is 1. Run: standin rotate zulu',
  ]);
});
