import { expect, test } from 'vitest';
import { post, withPlaceholder } from '../support/agent.ts';
import { holdingScene } from '../support/approvals.ts';
import { standin as command } from '../support/cli.ts';
import { newKey } from '../support/fixtures.ts';
import { mockApi, mockAuthority } from '../support/mock-api.ts';
import { keyIn, scene } from '../support/scene.ts';
import { startStandin } from '../support/standin.ts';
import { holding } from '../support/traces.ts';
import { click, everythingIn, fill, newTab, sees, signedInTab } from './browser.ts';

test('from sign-in to rotation, no reply and no page holds the key', async () => {
  const { env, agent, admin } = await startStandin();
  const api = await mockApi((request, response) => response.end(`you sent ${request.headers.authorization}`));
  const keys = [newKey(), newKey()];
  const { page, seen } = await newTab();
  const dialog = page.getByRole('dialog');
  const step = async (text) => {
    await sees(page, text);
    seen.push(await everythingIn(page));
  };

  await page.goto((await command(['dashboard'], { env })).stdout.trim());
  await step('Waiting for the first call');
  expect(page.url()).not.toContain('code');

  await click(page, 'Connect a service', 'link');
  await click(page, 'Connect another API', 'link');
  await fill(page, 'Name', 'acme');
  await fill(page, 'Hosts', api.host);
  await fill(page, 'Key', keys[0]);
  await page.getByText('More settings').click();
  await fill(page, 'Extra CA', mockAuthority.ca);
  await page.getByLabel('private or loopback').check();
  seen.push(await page.content());
  await click(page, 'Connect');
  await step('Who may use it');

  await click(page, 'Agents', 'link');
  await click(page, 'New agent');
  await fill(page, 'Name', 'bot');
  await click(page, 'Create');
  await step('standin run --agent bot -- COMMAND');
  await click(page, 'Grant');
  await dialog.getByLabel('Service').selectOption('acme');
  await click(dialog, 'Grant');
  await step('Granted acme to bot.');

  const bot = await agent();
  await click(page, 'Overview', 'link');
  await step('Waiting for the first call');
  await bot.request(`${api.url}/first`, withPlaceholder);
  await step('The first call has arrived');
  await click(page, 'Traffic', 'link');
  await step('/first');
  await bot.request(`${api.url}/live`, { headers: { ...withPlaceholder.headers, 'X-Oops': keys[0] } });
  await page.getByRole('link', { name: '/live' }).click();
  await step('The API sent back acme.');
  await page.keyboard.press('Escape');

  await click(page, 'Policies', 'link');
  await click(page, 'connected-only', 'link');
  const draft = (action) =>
    `name: connected-only\nrules:\n  - { host: "${api.host}", path: /merge, action: ${action} }`;
  await fill(page, 'Policy in YAML', draft('ask'));
  await step('Line 3: rules.0.action');
  await fill(page, 'Policy in YAML', draft('approve'));
  await click(page, 'Apply');
  await click(dialog, 'Apply');
  await step('Applied connected-only.');

  const held = bot.request(`${api.url}/merge`, post(JSON.stringify({ note: keys[0] })));
  await page.getByRole('link', { name: 'Approvals 1' }).click();
  await step(`"note":"****${keys[0].slice(-4)}"`);
  await click(page, 'Approve');
  expect((await held).status).toBe(200);

  await click(page, 'Services', 'link');
  await click(page, 'acme', 'link');
  await click(page, 'Rotate');
  await fill(page, 'New key', keys[1]);
  await click(dialog, 'Rotate');
  await step('Rotated acme to version 2.');
  await bot.request(api.url, withPlaceholder);
  await click(page, 'Roll back to version 1');
  await click(dialog, 'Roll back');
  await step('Rolled back to version 1.');
  await bot.request(api.url, withPlaceholder);

  expect(api.requests.map(keyIn)).toEqual([0, 0, 0, 1, 0].map((index) => keys[index]));
  expect(seen.length).toBeGreaterThan(50);
  expect([...keys, bot.token].flatMap((secret) => holding(secret, { seen: seen.join('\n') }))).toEqual([]);
  const [{ actor }] = (await admin('audit.list', { kind: 'admin', limit: 1 })).records;
  expect(actor).toMatch(/^dashboard \w{6} \(local\)$/);
});

test("markup and escapes in an agent's request show as text, here and in the CLI", async () => {
  const standin = await holdingScene();
  const markup = '<img/src=x/onerror=alert(1)>';
  const escapes = '\u001b[2J\u009b31m\u202egnp.exe\u{e0100}\u3164';
  const inPath = Buffer.from('\u009b31m\u202e').toString('latin1');
  const { id } = await standin.hold(`/merge/${markup}?${markup}`, post(`<script>alert(1)</script>${escapes}`));
  const socket = await standin.bot.tls(standin.api.host);
  socket.write(`GET /${inPath} HTTP/1.1\r\nHost: ${markup}\r\n\r\n`, 'latin1');
  await expect.poll(async () => (await standin.requests()).length).toBe(2);

  const { page, open } = await signedInTab(standin);
  const shown = [];
  for (const [place, text] of [
    ['approvals', '<script>alert(1)</script>\\u001b[2J\\u009b31m\\u202egnp.exe\\udb40\\udd00\\u3164'],
    ['traffic', markup],
    [`traffic?id=${(await standin.requests())[0].id}`, 'Began'],
    [`traffic?host=${markup}`, `"${markup}" is not a host`],
    [`connect?host=${markup}`, 'does not name one plain host'],
  ]) {
    await open(place);
    await sees(page, text);
    expect(await page.locator('main :is(img, script)').count()).toBe(0);
    shown.push(await page.locator('body').innerText());
  }
  for (const args of [
    ['approval', 'list'],
    ['approval', 'show', id],
    ['audit', 'summary'],
    ['audit', 'show', (await standin.requests())[0].id],
    ['audit', 'list'],
  ])
    shown.push((await command(args, standin)).stdout);
  expect(shown.at(-4)).toContain('\\u001b[2J');
  expect(shown.join('').replace(/[\n\t]/g, '')).not.toMatch(/[\p{Cc}\p{Default_Ignorable_Code_Point}]/u);
});

test('right-to-left letters in a held body leave its other fields where they were sent', async () => {
  const standin = await holdingScene();
  await standin.hold('/merge', post('["\u05d0",1,"\u05d1",2,"\u0627",3,"\u0628"]'));
  const { page, open } = await signedInTab(standin);
  await open('approvals');
  const body = page.locator('.approval pre').first();
  const lefts = await body.evaluate(({ firstChild: text }) =>
    ['1', '2', '3'].map((digit) => {
      const range = document.createRange();
      range.setStart(text, text.data.indexOf(digit));
      range.setEnd(text, text.data.indexOf(digit) + 1);
      return range.getBoundingClientRect().left;
    }),
  );
  expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
});

test('a refused request offers the rule that would allow it, and filters live in the address', async () => {
  const standin = await scene();
  const other = await mockApi(undefined, { secure: false });
  await standin.bot.request(`${standin.api.url}/fine`);
  await standin.bot.request(`${other.url}/docs`);
  const { page, open } = await signedInTab(standin);
  await open('traffic');
  await sees(page, '/fine');
  await page.getByLabel('Outcome').selectOption('refused');
  expect(page.url()).toMatch(/#\/traffic\?outcome=refused$/);
  await page.reload();
  await page.getByRole('link', { name: '/docs' }).press('Enter');
  expect(await page.getByText('/fine').count()).toBe(0);
  await sees(page, `host: ${other.host}\naction: allow\nprivate: true\nmethods: [GET]`);
  await click(page, 'Add this rule');
  await sees(page, 'Done.');
  expect((await standin.bot.request(`${other.url}/docs`)).status).toBe(200);
  expect((await standin.bot.request(`${other.url}/docs`, { method: 'DELETE' })).status).toBe(403);
});

test("a connect link survives sign-in, and its host decides where the key goes, not the link's service", async () => {
  const { adminUrl, admin, env, bot } = await scene();
  const refusal = JSON.parse((await bot.request('https://api.github.com.evil.test/', withPlaceholder)).text);
  const { page, context } = await newTab();
  await page.goto(`${refusal.connect_url}&service=github`);
  await sees(page, 'Sign in to Standin');
  const second = await context.newPage();
  await second.goto((await command(['dashboard'], { env })).stdout.trim());
  for (const tab of [second, page]) await sees(tab, 'An agent chose it');
  expect(await page.locator('main').innerText()).not.toMatch(/Connect GitHub|only to GitHub/);
  await sees(page, 'This is not where GitHub keys usually go');
  await fill(page, 'Name', 'other');
  await fill(page, 'Key', newKey());
  await click(page, 'Connect');
  await sees(page, 'Connected other.');
  expect(await admin('secret.show', { name: 'other' })).toMatchObject({
    hosts: ['api.github.com.evil.test'],
    agents: ['bot'],
  });

  await page.goto(`${adminUrl}/#/connect?host=api.stripe.com:443&service=github`);
  await sees(page, 'The key will go only to Stripe');
  await page.goto(`${adminUrl}/#/connect?host=api.anthropic.com`);
  await sees(page, 'The key will go only to Anthropic');
  await page.goto(`${adminUrl}/#/connect?host=xn--gthub-n2e.test`);
  await sees(page, 'This name stands for letters outside ASCII');
});

test('an auditor signs in with a read-only token, is offered no change, and is out when it is revoked', async () => {
  const { adminUrl, admin } = await scene();
  const { token } = await admin('admin.token', { name: 'auditor', readOnly: true });
  const { page } = await newTab();
  await page.goto(`${adminUrl}/#/agents/bot`);
  await fill(page, 'Admin token', token);
  await click(page, 'Sign in');
  await page.getByRole('link', { name: 'acme' }).waitFor();
  expect(await page.locator('main button').evaluateAll((all) => all.map(({ ariaLabel }) => ariaLabel))).toEqual([
    'Copy the launch command',
  ]);
  expect(await everythingIn(page)).not.toContain(token);
  await admin('admin.revoke', { name: 'auditor' });
  await sees(page, 'Sign in to Standin');
});

test('the keyboard alone reaches an agent and signs out, and a server that has gone is noticed', async () => {
  const standin = await scene();
  const { page } = await signedInTab(standin);
  await page.keyboard.press('Control+k');
  await page.keyboard.type('bot');
  await page.getByRole('option', { name: 'bot' }).waitFor();
  await page.keyboard.press('Enter');
  await sees(page, 'standin run --agent bot');
  await page.route('**/admin/*', (route) => route.abort());
  await sees(page, 'What you see may be out of date');
  await page.getByRole('button', { name: 'Sign out' }).press('Enter');
  await sees(page, 'Sign in to Standin');
  expect(await standin.admin('dashboard.end-sessions')).toEqual({ ended: 0 });
});

test('an agent is revoked, given a policy and disabled, and a held request is denied with a reason', async () => {
  const standin = await holdingScene();
  const { page, open } = await signedInTab(standin);
  const dialog = page.getByRole('dialog');
  const { reply } = await standin.hold();
  await open('approvals');
  await click(page, 'Deny');
  await fill(page, 'Reason', 'Not on a Friday');
  await click(dialog, 'Deny');
  expect(await reply).toMatchObject({ status: 403, text: expect.stringContaining('Not on a Friday') });

  await open('agents/bot');
  await click(page, 'Revoke acme from bot');
  await click(dialog, 'Revoke');
  await sees(page, 'Nothing is granted yet.');
  await click(page, 'Change policy');
  await dialog.getByRole('combobox').selectOption('read-only-web');
  await click(dialog, 'Change policy');
  await sees(page, 'Changed the policy.');
  await click(page, 'Disable');
  await sees(page, 'Disabled bot.');
  expect(await standin.admin('agent.show', { agent: 'bot' })).toMatchObject({
    secrets: [],
    policy: 'read-only-web',
    disabled: true,
  });
});

test('catalog services are connected with their own hosts, and a faulty key is refused in the form', async () => {
  const standin = await startStandin();
  const { page, open } = await signedInTab(standin);
  await open('connect');
  await fill(page, 'Search the catalog', 'stripe');
  await page.getByRole('link', { name: 'Stripe' }).click();
  await fill(page, 'Key', 'short');
  await click(page, 'Connect');
  await page.getByRole('alert').waitFor();
  await fill(page, 'Key', newKey());
  await click(page, 'Connect');
  await sees(page, 'Connected stripe.');
  await open('connect?service=stripe');
  await fill(page, 'Key', newKey());
  await click(page, 'Connect');
  await sees(page, 'Choose another name, or open it under Services');

  await open('connect?service=aws');
  await fill(page, 'Access key id', `AKIA${newKey('').slice(0, 16).toUpperCase()}`);
  await fill(page, 'More hosts', 's3.amazonaws.com');
  await fill(page, 'Secret access key', newKey(''));
  await click(page, 'Connect');
  await sees(page, 'Connected aws.');
  expect((await standin.admin('secret.list')).secrets).toMatchObject([
    { service: 'aws', kind: 'aws', hosts: ['sts.amazonaws.com', 's3.amazonaws.com'] },
    { service: 'stripe', hosts: expect.arrayContaining(['api.stripe.com']) },
  ]);
});
