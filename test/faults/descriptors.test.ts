import { Client } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { run, serve } from '../support/cli.ts';
import { Ordeal } from './ordeal.ts';

/** Standin's own limits keep agents from using up its descriptors, so they are taken away under it. */
async function allowDescriptors({ server }, count) {
  expect(await run('prlimit', ['--pid', String(server.pid), `--nofile=${count}:`])).toMatchObject({ code: 0 });
}

test('with no descriptor left, open tunnels are served and recorded, and all else comes back', async () => {
  const ordeal = await Ordeal.begin({ under: ['prlimit', '--nofile=1024'] });
  ordeal.underLoad();
  ordeal.keepDoing(() => ordeal.rotate());
  await ordeal.served(100);
  const spare = await ordeal.bot.tunnel(ordeal.api.host);

  await allowDescriptors(ordeal, 3);
  await expect.poll(() => ordeal.server.output.stderr).toContain('EMFILE');
  await ordeal.served(100);
  const waiting = Array.from({ length: 20 }, () => ordeal.call());
  expect([200, 502]).toContain((await ordeal.call(spare.request)).status);

  await allowDescriptors(ordeal, 1024);
  await Promise.all(waiting);
  await ordeal.expectUnharmed();
});

test('what is first asked for while no descriptor is free works once there is one', async () => {
  const ordeal = await Ordeal.begin({ under: ['prlimit', '--nofile=1024'] });
  const { ONECLI_API_KEY } = (await ordeal.operator.admin('onecli.enable')).env;
  const { STANDIN_URL, STANDIN_TOKEN } = ordeal.remote;
  const kept = new Client(STANDIN_URL);
  onTestFinished(() => kept.destroy());
  const statusOf = async (path, input, token = STANDIN_TOKEN) => {
    const headers = { authorization: `Bearer ${token}` };
    const reply = await kept.request({ path, headers, method: input ? 'POST' : 'GET', body: JSON.stringify(input) });
    await reply.body.dump();
    return reply.statusCode;
  };
  const tryAll = async () => [
    await statusOf('/metrics'),
    await statusOf('/openapi.json'),
    await statusOf('/v1/agents', undefined, ONECLI_API_KEY),
    await statusOf('/admin/oauth.finish', { ticket: 'none', query: '' }),
    await statusOf('/admin/secret.connect', { name: 'wide', hosts: ['*.github.io'] }),
  ];
  expect(await statusOf('/health')).toBe(200);

  await allowDescriptors(ordeal, 3);
  expect(await tryAll()).toEqual([500, 200, 200, 422, 500]);
  await allowDescriptors(ordeal, 1024);
  expect(await tryAll()).toEqual([200, 200, 200, 422, 400]);
});

test("a soft limit of 256, as in macOS's terminals, is no obstacle", async () => {
  const server = await serve({ under: ['prlimit', '--nofile=256:1024'] });
  expect(await server.admin('secret.list')).toMatchObject({ secrets: [] });
});
