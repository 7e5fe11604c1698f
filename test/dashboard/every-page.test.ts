import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newKey } from '../support/fixtures.ts';
import { startStandin } from '../support/standin.ts';
import { accessibilityFaults, click, fill, newTab, sees, signedInTab } from './browser.ts';
import { busyStandin } from './sample.ts';

const LOOKS = {
  light: { colorScheme: 'light' },
  dark: { colorScheme: 'dark' },
  phone: { viewport: { width: 390, height: 844 }, hasTouch: true },
};

/** With SCREENSHOTS set to a folder, each page is also saved there. */
async function inspect(page, name) {
  await expect.poll(() => page.locator('.skeleton').count()).toBe(0);
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
  const sideways = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  expect.soft({ sideways, faults: await accessibilityFaults(page) }, name).toEqual({ sideways: false, faults: [] });
}

async function replayEdit(page) {
  const editor = page.getByLabel('Policy in YAML');
  await editor.fill(`${await editor.inputValue()}  - { name: no-pulls, host: api.github.com, action: deny }\n`);
  await click(page, 'Replay');
  await sees(page, 'would end differently');
}

/** Only as far as the page that says where the browser would go. */
async function beginSignIn(page) {
  for (const label of ['Scopes', 'Client id', 'Client secret']) await fill(page, label, newKey());
  await click(page, 'Connect');
  await sees(page, 'Continue to sign in');
}

test.each(Object.keys(LOOKS))('every page passes axe and fits the screen: %s', async (look) => {
  const standin = await busyStandin();
  const { page, open } = await signedInTab(standin, LOOKS[look]);
  const pages = [
    ['overview', '', 'Top hosts'],
    ['month', '?range=30d', 'Top hosts'],
    ['changes', 'traffic?kind=admin', 'agent.disable'],
    ['traffic', 'traffic', '/incidents'],
    ['record', `traffic?id=${standin.refusedId}`, 'Add this rule'],
    ['approvals', 'approvals', 'Release 4.12.0'],
    ['services', 'services', 'Overdue'],
    ['service', 'services/github', 'Who used it'],
    ['rotate', 'services/github', 'Who used it', () => click(page, 'Rotate')],
    ['catalog', 'connect', 'Connect another API'],
    ['connect', 'connect?service=github', 'Get a key at'],
    ['connect-oauth', 'connect?service=gmail', 'Client secret'],
    ['oauth', 'connect?service=gmail', 'Client secret', () => beginSignIn(page)],
    ['connect-link', 'connect?host=api.acme.example&agent=researcher', 'An agent chose it'],
    ['agents', 'agents', 'old-crawler'],
    ['agent', 'agents/triage-bot', 'docs.acme.example'],
    ['missing', 'agents/nobody', 'There is no agent named'],
    ['policies', 'policies', 'read-only-web'],
    ['policy', 'policies/releases', 'Valid', () => replayEdit(page)],
    ['palette', 'agents', 'old-crawler', () => page.getByRole('button', { name: 'Go to' }).click()],
  ];
  for (const [name, place, text, act] of pages) {
    await open(place);
    await sees(page, text);
    await act?.();
    await inspect(page, `${look}-${name}`);
  }
});

test.each(Object.keys(LOOKS))('so do the sign-in and an empty installation: %s', async (look) => {
  const standin = await startStandin();
  const stranger = await newTab(LOOKS[look]);
  await stranger.page.goto(standin.adminUrl);
  await sees(stranger.page, 'Sign in to Standin');
  await inspect(stranger.page, `${look}-sign-in`);
  const { page, open } = await signedInTab(standin, LOOKS[look]);
  await sees(page, 'Three steps');
  await inspect(page, `${look}-first-call`);
  await open('services');
  await sees(page, 'No services yet');
  await inspect(page, `${look}-empty`);
});
