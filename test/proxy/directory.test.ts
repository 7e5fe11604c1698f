import { expect, test } from 'vitest';
import { readUntil } from '../support/agent.ts';
import { applyPolicy, scene } from '../support/scene.ts';

test.each([[[]], [[{ host: '*', action: 'tunnel' }]], [[{ host: '*', action: 'deny' }]]])(
  'an agent learns its own services from the proxy, which resolves nothing, under the rules %j',
  async (rules) => {
    const { api, bot, admin, connect, lookups, requests } = await scene(undefined, {
      secret: { env: ['ACME_KEY'], paths: ['/v1/*'] },
    });
    await connect(api, { name: 'not-its-own', agents: ['other'] });
    await connect(api, { name: 'disabled' });
    await admin('secret.disable', { name: 'disabled' });
    await applyPolicy(admin, rules);
    const service = {
      name: 'acme',
      hosts: [api.host],
      paths: ['/v1/*'],
      placeholder: 'placeholder-acme',
      env: ['ACME_KEY'],
    };
    for (const url of ['http://standin.internal/services', 'https://Standin.Internal./services?x'])
      expect(JSON.parse((await bot.request(url)).text)).toEqual({
        agent: 'bot',
        policy: 'custom',
        services: [service],
      });
    expect((await requests())[0]).toMatchObject({ host: 'standin.internal', outcome: 'answered', secrets: [] });
    expect((await bot.request('http://standin.internal:8080/other')).refusal).toBe('not_found');
    expect(lookups).toEqual([]);
  },
);

test('it takes the token of an agent that is enabled', async () => {
  const { bot, admin } = await scene();
  const ask = async (credentials) => {
    const socket = await bot.socket();
    socket.write(`GET http://standin.internal/services HTTP/1.1\r\nHost: standin.internal\r\n${credentials}\r\n`);
    return (await readUntil(socket, /\r\n\r\n/)).slice(9, 12);
  };
  const own = `Proxy-Authorization: ${bot.authorization}\r\n`;
  expect([await ask(''), await ask(own)]).toEqual(['407', '200']);
  await admin('agent.disable', { agent: 'bot' });
  expect(await ask(own)).toBe('403');
});
