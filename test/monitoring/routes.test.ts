import { expect, test } from 'vitest';
import { scene, streamer } from '../support/scene.ts';

const scrape = (adminUrl, token) => fetch(`${adminUrl}/metrics`, { headers: { authorization: `Bearer ${token}` } });

test('metrics need a token, and a scrape without one is audited', async () => {
  const { adminUrl, token, admin } = await scene();
  expect((await scrape(adminUrl, 'wrong')).status).toBe(401);
  expect((await admin('audit.list')).records[0]).toMatchObject({ path: '/metrics', code: 'unauthorized' });
  expect(await (await scrape(adminUrl, token)).text()).toMatch(/^standin_proxy_memory_bytes 0$/m);
});

test('a server that is draining is healthy, but not ready', async () => {
  const { api, bot, adminUrl, server } = await scene(streamer().respond);
  expect((await fetch(`${adminUrl}/ready`)).status).toBe(200);
  (await bot.open(`${api.url}/stream`)).on('error', () => {});
  const stopped = server.stop();
  await expect.poll(async () => (await fetch(`${adminUrl}/ready`)).status).toBe(503);
  expect((await fetch(`${adminUrl}/health`)).status).toBe(200);
  server.hurry();
  await stopped;
});

test('metrics count what has ended, and take no label from the agent', async () => {
  const { api, bot, adminUrl, token } = await scene();
  await bot.request(api.url);
  for (const host of ['a', 'b']) await bot.request(`https://${host}.invalid/`);
  const text = await (await scrape(adminUrl, token)).text();
  expect(text).toContain('standin_requests_total{agent="bot",outcome="forwarded",status="2xx",code=""} 1\n');
  expect(text).toMatch(/^standin_requests_total\{agent="bot",outcome="refused",status="4xx",code="\w+"\} 2$/m);
  expect(text).toContain('standin_secret_uses_total{agent="bot",secret="acme"} 1\n');
  expect(text).toContain('standin_request_duration_seconds_bucket{le="+Inf"} 1\n');
  expect(text).not.toContain('.invalid');
});
