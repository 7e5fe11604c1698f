import { expect, test } from 'vitest';
import { readUntil, withPlaceholder } from '../support/agent.ts';
import { mockApi, newAuthority } from '../support/mock-api.ts';
import { allow, bearer, scene } from '../support/scene.ts';

test('a secret goes to its host and port, and not to another port or another name', async () => {
  const { api, bot, key, connect } = await scene();
  const otherPort = await mockApi();
  await connect(otherPort, { name: 'other', placeholderOnly: true });

  await bot.request(api.url, bearer('placeholder-acme'));
  for (const url of [otherPort.url, `https://other.test:${api.port}`]) {
    expect((await bot.request(url, bearer('placeholder-acme'))).refusal).toBe('credential_not_found');
  }
  await bot.request(otherPort.url);

  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${key}`]);
  expect(otherPort.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('a wildcard covers the names below it, and neither the bare domain nor a look-alike', async () => {
  const { api, bot, key, connect } = await scene(undefined, { api: { name: 'eu.acme.test' } });
  const wild = await connect(api, { name: 'wild', hosts: [`*.acme.test:${api.port}`] });
  const call = (name) => bot.request(`https://${name}:${api.port}`, bearer('placeholder-wild'));

  await call('eu.acme.test');
  for (const name of ['acme.test', 'euacme.test', 'eu.acme.test.evil.test']) {
    expect((await call(name)).refusal, name).toBe('credential_not_found');
  }
  expect(wild.key).not.toBe(key);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${wild.key}`]);
});

test.each([
  ['names another host', async () => ({ certificateFor: 'elsewhere.test' }), /ALTNAME/],
  ['names only the address that was dialed', async () => ({ certificateFor: '127.0.0.1' }), /ALTNAME/],
  ['comes from an unknown CA', async () => ({ authority: await newAuthority() }), /verif|signature/i],
])('nothing is sent to a server whose certificate %s', async (_, options, cause) => {
  const { api, bot } = await scene(undefined, { api: await options() });
  const reply = await bot.request(api.url, withPlaceholder);
  expect(reply).toMatchObject({ status: 502, refusal: 'upstream_untrusted', text: expect.stringMatching(cause) });
  expect(api.requests).toEqual([]);
});

test("one secret's CA does not vouch for another secret, even with a connection already open", async () => {
  const { api, bot, connect } = await scene();
  await connect(api, { name: 'strict', upstreamCa: undefined });
  expect((await bot.request(api.url, bearer('placeholder-acme'))).status).toBe(200);
  expect((await bot.request(api.url, bearer('placeholder-strict'))).refusal).toBe('upstream_untrusted');
  expect(api.requests).toHaveLength(1);
});

test('an agent without the grant cannot use the secret, by any placeholder or by none', async () => {
  const { api, admin, agent } = await scene();
  await admin('agent.add', { agent: 'stranger' });
  const stranger = await agent('stranger');
  for (const init of [withPlaceholder, bearer('placeholder-acme'), {}]) {
    expect((await stranger.request(api.url, init)).status).toBe(403);
  }
  expect(api.requests).toEqual([]);
});

test('an agent is known by its token, whatever name it gives beside it', async () => {
  const { api, admin, agent } = await scene();
  await admin('agent.add', { agent: 'stranger' });
  const stranger = await agent('stranger');
  stranger.authorization = `Basic ${btoa(`bot:${stranger.token}`)}`;
  expect((await stranger.request(api.url, withPlaceholder)).status).toBe(403);
});

test('a secret goes into its declared slot and nowhere else', async () => {
  const slots = [{ type: 'header', name: 'X-Acme', format: '{value}' }];
  const { api, bot, key } = await scene(undefined, { secret: { slots } });
  const headers = { 'X-Acme': 'placeholder', 'User-Agent': 'placeholder', 'Content-Type': 'application/json' };
  await bot.request(`${api.url}/placeholder?key=placeholder`, {
    method: 'POST',
    headers,
    body: '{"to":"placeholder"}',
  });
  expect(api.requests).toMatchObject([
    {
      url: '/placeholder?key=placeholder',
      headers: { 'x-acme': key, 'user-agent': 'placeholder' },
      body: '{"to":"placeholder"}',
    },
  ]);
});

test('a secret never travels in cleartext, in a tunnel or in absolute form', async () => {
  const { api, bot } = await scene(undefined, { api: { secure: false } });
  expect((await bot.request(api.url, withPlaceholder)).refusal).toBe('cleartext_credential');

  const socket = await bot.socket();
  const auth = `Proxy-Authorization: ${bot.authorization}\r\nAuthorization: Bearer placeholder`;
  socket.write(`GET ${api.url}/ HTTP/1.1\r\nHost: ${api.host}\r\n${auth}\r\n\r\n`);
  expect(await readUntil(socket, /}\n/)).toContain('cleartext_credential');

  await bot.request(api.url);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('a request is refused unless CONNECT, the server name, Host and the URL agree', async () => {
  const { api, bot, admin } = await scene();
  const other = await mockApi(undefined, { name: 'other.test' });
  await allow(admin, other);
  const naming = (Host) => ({ headers: { Host, Authorization: 'Bearer placeholder' } });
  const send = async (target, path, init, options) => (await bot.tunnel(target, options)).request(path, init);

  const replies = [
    await send(other.host, '/', naming(api.host)),
    await send(api.host, '/', naming(other.host)),
    await send(api.host, '/', naming(`localhost:${other.port}`)),
    await send(api.host, `${other.url}/`, withPlaceholder),
    await send(other.host, `${api.url}/`, naming(api.host)),
    await send(api.host, `http://${api.host}/`, withPlaceholder),
    await send(api.host, '/', withPlaceholder, { servername: 'other.test', checkServerIdentity: () => undefined }),
  ];
  expect(replies.map(({ refusal }) => refusal)).toEqual(replies.map(() => 'host_mismatch'));
  expect([...api.requests, ...other.requests]).toEqual([]);
});

test('a redirect goes back to the client, and the next hop is judged afresh', async () => {
  const other = await mockApi();
  const { api, bot } = await scene((_, response) => response.writeHead(307, { Location: other.url }).end());
  const reply = await bot.request(api.url, withPlaceholder);
  expect(reply).toMatchObject({ status: 307, headers: { location: other.url } });
  expect((await bot.request(other.url, withPlaceholder)).status).toBe(403);
  expect(other.sockets).toEqual([]);
});
