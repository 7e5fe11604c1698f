import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { agreeAt } from '../support/consent.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { authorizationServer } from '../support/oidc.ts';
import { keyIn } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';
import { holding } from '../support/traces.ts';
import { click, everythingIn, fill, sees, signedInTab } from './browser.ts';

test('an OAuth service is connected and rotated by signing in, and no token passes through the page', async () => {
  const standin = await startStandin();
  const issuer = await authorizationServer({ client: { redirect_uris: ['http://127.0.0.1/oauth/callback'] } });
  const { page, open, seen } = await signedInTab(standin);
  const signIn = async (button) => {
    await fill(page, 'Client id', issuer.client.client_id);
    await fill(page, 'Client secret', issuer.client.client_secret);
    await button.click();
    const address = await page.getByRole('link', { name: 'Continue to sign in' }).getAttribute('href');
    seen.push(await everythingIn(page));
    // The issuer's own pages load a font from outside, so they are filled in without the browser.
    await page.goto(await agreeAt(address));
    await sees(page, 'Signed in for crm.');
    seen.push(await everythingIn(page));
    return (await (await standin.agent()).request(issuer.api.url, withPlaceholder)).text;
  };

  await open(`connect?host=${issuer.api.host}`);
  await fill(page, 'Name', 'crm');
  await page.getByLabel('Kind').selectOption('oauth2');
  await fill(page, 'Token URL', issuer.tokenUrl);
  await fill(page, 'Authorization URL', `${issuer.url}/auth`);
  await fill(page, 'Scopes', 'offline_access read');
  await fill(page, 'Grant to a new agent', 'bot');
  await page.getByText('More settings').click();
  await fill(page, 'Extra CA', mockAuthority.ca);
  await page.getByLabel('private or loopback').check();
  expect(await signIn(page.getByRole('button', { name: 'Connect' }))).toBe('offline_access read');

  await click(page, 'Rotate');
  expect(await signIn(page.getByRole('dialog').getByRole('button', { name: 'Rotate' }))).toBe('offline_access read');

  const secrets = [...new Set(issuer.api.requests.map(keyIn)), issuer.client.client_secret];
  expect(secrets).toHaveLength(3);
  expect(secrets.flatMap((secret) => holding(secret, { seen: seen.join('\n') }))).toEqual([]);
});
