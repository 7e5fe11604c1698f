import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { standin as cli } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

test("an operator's own service gives its slots, its placeholder and its calls that issue credentials", async () => {
  const api = await mockApi();
  const { env, connect, admin } = await startStandin();
  const file = join(tempFolder(), 'billing.yaml');
  const lines = [
    'title: Billing',
    'keyUrl: https://billing.test/keys',
    `hosts: ["${api.host}"]`,
    'slots: [{ type: header, name: X-Billing, format: "{value}" }]',
    'env: [BILLING_KEY]',
    'placeholderPrefix: bk_',
    'mints: [{ path: /keys }]',
  ];
  writeFileSync(file, lines.join('\r\n'));
  expect((await cli(['catalog', 'add', file], { env })).code).toBe(0);

  const { bot, key } = await connect(api, { name: 'billing', hosts: undefined });
  expect((await admin('agent.access', { agent: 'bot' })).placeholders).toEqual({
    BILLING_KEY: 'bk_placeholder-billing',
  });
  await bot.request(api.url);
  expect(api.requests[0].headers['x-billing']).toBe(key);
  expect((await bot.request(`${api.url}/keys`)).refusal).toBe('mints_credential');
  await expect(admin('catalog.remove', { id: 'billing' })).rejects.toMatchObject({ code: 'service_in_use' });
});
