import { once } from 'node:events';
import http from 'node:http';
import { expect, test } from 'vitest';
import { readReply } from '../support/agent.ts';
import { startStandin } from '../support/standin.ts';

test('the page comes under a strict policy, and only built assets are served', async () => {
  const { adminUrl } = await startStandin();
  const get = async (path) => readReply((await once(http.get(adminUrl, { path }), 'response'))[0]);
  const { headers, text } = await get('/');
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self'.*frame-ancestors 'none'/);
  expect(headers['content-security-policy']).not.toContain('unsafe');
  expect((await get(/\/assets\/[^"]+\.js/.exec(text)[0])).status).toBe(200);
  for (const path of ['../index.html', '..%2f..%2fserver.js', '../../server.js', ''])
    expect((await get(`/assets/${path}`)).status, path).toBe(404);
});
