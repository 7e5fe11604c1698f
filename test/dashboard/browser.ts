import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.ts';

let browser;
beforeAll(async () => {
  browser = await launchChromium();
}, 60_000);
afterAll(() => browser?.close());

/**
 * A tab in a new profile. `seen` collects every reply that the profile gets. The test fails on a script error, a breach
 * of the content policy, or a request that leaves loopback.
 */
export async function newTab(options = {}) {
  const settings = { viewport: { width: 1360, height: 860 }, locale: 'en-GB', reducedMotion: 'reduce' };
  const context = await browser.newContext({ ...settings, ...options });
  context.setDefaultTimeout(30_000);
  const seen = [];
  const faults = [];
  context.on('weberror', (error) => faults.push(String(error.error())));
  context.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  context.on('request', (request) => /^\w+:\/\/(?!127\.0\.0\.1:|\/)/.test(request.url()) && faults.push(request.url()));
  context.on('response', (reply) =>
    reply.text().then(
      (text) => seen.push(JSON.stringify(reply.headers()) + text),
      () => {},
    ),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return { context, page: await context.newPage(), seen, faults };
}

/** A tab that a one-time link has signed in. `open` goes to a page by its fragment. */
export async function signedInTab({ admin, adminUrl }, options) {
  const tab = await newTab(options);
  await tab.page.goto(`${adminUrl}/#/sign-in?code=${(await admin('dashboard.link')).code}`);
  await tab.page.getByRole('navigation').waitFor();
  return { ...tab, open: (place) => tab.page.goto(`${adminUrl}/#/${place}`) };
}

/** The markup, what is typed in fields, and what the browser has stored. */
export const everythingIn = (page) =>
  page.evaluate(() =>
    JSON.stringify([
      document.documentElement.outerHTML,
      [...document.querySelectorAll('input, textarea')].map(({ value }) => value),
      { ...localStorage },
      { ...sessionStorage },
      location.href,
    ]),
  );

export const click = (scope, name, role = 'button') => scope.getByRole(role, { name, exact: true }).click();
export const fill = (scope, label, text) => scope.getByLabel(label, { exact: true }).fill(text);
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

export async function accessibilityFaults(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'], preload: false }));
  return violations.map(({ id, impact, nodes }) => `${impact} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}
