import { expect, test } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { standin } from '../support/cli.ts';
import { mockApi } from '../support/mock-api.ts';
import { caughtUp, fleet, unreliableWay } from './replicas.ts';

test('metrics and status answer while a silent database keeps the audit trail waiting, and say what they lack', async () => {
  const { asProcess, inProcess, url } = fleet();
  const way = await unreliableWay(url);
  const [one, two, api] = [await inProcess(), await asProcess(way.env), await mockApi()];
  await one.connect(api);
  const { token } = await one.admin('admin.token', { readOnly: true });
  await caughtUp(two, one);
  const bot = await two.agent();
  const scrape = async () => {
    const reply = await fetch(`${two.adminUrl}/metrics`, { headers: { authorization: `Bearer ${token}` } });
    const text = await reply.text();
    const figure = (name) => Number(new RegExp(`^standin_${name}\\S* (\\d+)$`, 'm').exec(text)?.[1]);
    return { uses: figure('secret_uses_total'), isBehind: figure('audit_backlog_segments') > 0 };
  };
  await bot.request(api.url, withPlaceholder);
  await expect.poll(scrape, { timeout: 10_000 }).toEqual({ uses: 1, isBehind: false });

  way.silent = true;
  await bot.request(api.url, withPlaceholder);
  const [metrics, status] = await Promise.all([scrape(), standin(['status'], { env: two.env })]);
  expect(metrics).toEqual({ uses: 1, isBehind: true });
  expect(status).toMatchObject({ code: 0, stdout: expect.stringMatching(/Secrets +1\n/) });
  expect(status.stdout).toContain('did not answer within 2 seconds. Secrets that an API rejects are not shown.');
  expect(status.stdout).toContain('This replica will soon stop sending secrets.');
  expect(status.stdout).toContain('as this replica last read it');
  // The first call that the silence caught has not even failed yet.
  expect(two.output.stderr).not.toContain('Audit records are waiting');

  way.silent = false;
  await expect.poll(scrape, { interval: 500, timeout: 60_000 }).toEqual({ uses: 2, isBehind: false });
  expect((await two.admin('status')).secretWarnings).toEqual([]);
});
