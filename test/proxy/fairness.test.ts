import { expect, test } from 'vitest';
import { http2Client } from '../support/http2-peers.ts';
import { mockApi } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

test("an agent's costly requests do not all go ahead of another agent's call", async () => {
  const api = await mockApi();
  const standin = await startStandin();
  const { bot } = await standin.connect(api, { agents: ['bot', 'calm'] });
  const [flooder, calm] = await Promise.all([
    http2Client(bot, api.host),
    standin.agent('calm').then((own) => own.tunnel(api.host)),
  ]);
  await calm.request('/');
  const escapes = Array(20).fill(`${'\\n'.repeat(9)}\\u005cu005c%252525`.repeat(78));
  for (let count = 0; count < 200; count++)
    flooder.request({ 'x-costly': escapes, authorization: 'Bearer foreign-key' });
  await expect.poll(async () => (await standin.requests({ agent: 'bot' })).length).toBeGreaterThan(0);

  expect((await calm.request('/')).status).toBe(200);
  expect((await standin.requests({ agent: 'bot' })).length).toBeLessThan(200);
});
