import { expect, test } from 'vitest';
import { withPlaceholder } from './support/agent.ts';
import { serve, standin } from './support/cli.ts';
import { newKey } from './support/fixtures.ts';
import { mockApi, mockFlags } from './support/mock-api.ts';

test('an operator connects a service, an agent calls it, the key is rotated under it, and all is audited', async () => {
  const api = await mockApi();
  const { env, agent } = await serve();
  const [first, second] = [newKey(), newKey()];
  const flags = ['--host', api.host, ...mockFlags(), '--agent', 'bot'];
  expect(await standin(['connect', 'acme', ...flags], { env, input: `${first}\n` })).toMatchObject({ code: 0 });

  const tunnel = await (await agent('bot')).tunnel(api.host);
  await tunnel.request('/one', withPlaceholder);
  await standin(['rotate', 'acme'], { env, input: second });
  await tunnel.request('/two', withPlaceholder);

  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${first}`, `Bearer ${second}`]);
  const { data } = JSON.parse((await standin(['audit', 'list', '--agent', 'bot', '--json'], { env })).stdout);
  expect(data.records).toMatchObject([
    { path: '/two', status: 200, outcome: 'forwarded', secrets: ['acme'], uses: [{ version: 2 }] },
    { path: '/one', status: 200, outcome: 'forwarded', secrets: ['acme'], uses: [{ version: 1 }] },
  ]);
});
