import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { STANDIN, start } from '../support/cli.ts';
import { skipSeconds } from '../support/clock.ts';
import { agreeAt } from '../support/consent.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockIssuer } from '../support/issuer.ts';
import { mockApi, mockFlags } from '../support/mock-api.ts';
import { authorizationServer } from '../support/oidc.ts';
import { startStandin } from '../support/standin.ts';

const SCOPES = ['--scope', 'offline_access', '--scope', 'read'];

async function operator(api) {
  const standin = await startStandin();
  const command = (args, input = '') => {
    const running = start(process.execPath, [STANDIN, ...args, '--json'], { env: standin.env, input });
    const shown = async (pattern) => {
      await expect.poll(() => running.output.stderr + running.output.stdout).toMatch(pattern);
      return pattern.exec(running.output.stderr);
    };
    const page = async () => new URL((await shown(/^http\S+\n/m))[0]);
    return { ...running, shown, page, result: async () => JSON.parse((await running.exited).stdout) };
  };
  const binding = ['--host', api.host, ...mockFlags(), '--agent', 'bot'];
  const connect = (flags, input) => command(['connect', 'acme', ...binding, ...flags], input);
  const call = async () => (await standin.agent()).request(api.url, withPlaceholder);
  return { ...standin, command, connect, call };
}

const urlsOf = ({ url, tokenUrl }) => ['--kind', 'oauth2', '--token-url', tokenUrl, '--authorize-url', `${url}/auth`];

test('a browser sign-in asks for the scopes named, ignores a wrong state, keeps its token, and is repeated by rotate', async () => {
  const issuer = await authorizationServer();
  const { connect, command, call } = await operator(issuer.api);
  const connecting = connect([...urlsOf(issuer), ...SCOPES], JSON.stringify(issuer.client));
  const page = await connecting.page();
  expect(Object.fromEntries(page.searchParams)).toMatchObject({
    scope: 'offline_access read',
    code_challenge_method: 'S256',
  });
  expect((await fetch(`${page.searchParams.get('redirect_uri')}?code=planted&state=guess`)).status).toBe(400);
  await fetch(await agreeAt(page.href));
  expect((await connecting.result()).ok).toBe(true);
  expect((await call()).text).toBe('offline_access read');
  expect(issuer.grants).toEqual(['authorization_code']);

  const rotating = command(['rotate', 'acme'], JSON.stringify(issuer.client));
  await fetch(await agreeAt((await rotating.page()).href));
  expect((await rotating.result()).data.version).toBe(2);
  skipSeconds(3700);
  expect((await call()).status).toBe(200);
  expect(issuer.grants).toEqual(['authorization_code', 'authorization_code', 'refresh_token']);
});

test('on a headless host the redirect is pasted back', async () => {
  const issuer = await authorizationServer();
  const { connect, call } = await operator(issuer.api);
  const connecting = connect([...urlsOf(issuer), ...SCOPES, '--sign-in', 'paste'], null);
  connecting.child.stdin.write(`${JSON.stringify(issuer.client, null, 2)}\n`);
  connecting.child.stdin.write(`${await agreeAt((await connecting.page()).href)}\n`);
  expect((await connecting.result()).ok).toBe(true);
  expect((await call()).text).toBe('offline_access read');
});

test('a device code signs in a client that has no secret', async () => {
  const issuer = await authorizationServer({
    client: { client_secret: undefined, token_endpoint_auth_method: 'none' },
  });
  // It gives notice that its pages are the default ones.
  vi.spyOn(console, 'info').mockImplementation(() => {});
  // So that the test does not sit out the default of five seconds.
  issuer.provider.on('device_authorization.success', (context) => Object.assign(context.body, { interval: 1 }));
  const polled = new Promise((resolve) => issuer.provider.on('grant.error', resolve));
  const { connect, call } = await operator(issuer.api);
  const urls = ['--token-url', issuer.tokenUrl, '--device-url', `${issuer.url}/device/auth`];
  const connecting = connect(['--kind', 'oauth2', ...urls, '--client-id', 'standin', ...SCOPES]);
  const [, page, user_code] = await connecting.shown(/open (\S+) and enter the code (\S+)\n/);
  await polled;
  await agreeAt(page, { user_code });
  expect((await connecting.result()).ok).toBe(true);
  expect((await call()).text).toBe('offline_access read');
});

test("an MCP server's issuer is discovered and shown, a client is registered, and tokens are for that server", async () => {
  const issuer = await authorizationServer({
    respond({ url }, response) {
      const { api } = issuer;
      if (url === '/mcp')
        return response.writeHead(401, { 'WWW-Authenticate': `Bearer resource_metadata="${api.url}/about"` }).end();
      return (
        url === '/about' &&
        response.end(JSON.stringify({ resource: `${api.url}/mcp`, authorization_servers: [issuer.url] }))
      );
    },
  });
  const { connect, call } = await operator(issuer.api);
  const connecting = connect(['--kind', 'oauth2', '--discover', `${issuer.api.url}/mcp`, ...SCOPES]);
  await fetch(await agreeAt((await connecting.page()).href));
  expect((await connecting.result()).ok).toBe(true);
  expect(connecting.output.stderr).toContain(`tokenUrl: ${issuer.tokenUrl}`);
  skipSeconds(3700);
  expect((await call()).text).toBe(`read for ${issuer.api.url}/mcp`);
  expect(issuer.grants).toEqual(['authorization_code', 'refresh_token']);
});

/** An MCP server that is its own issuer. */
async function describedAs(changes) {
  const api = await mockApi((_, response) => {
    const { url } = api;
    const endpoints = { token_endpoint: `${url}/token`, authorization_endpoint: `${url}/auth?scope=admin` };
    response.end(
      JSON.stringify({ resource: url, authorization_servers: [url], issuer: url, ...endpoints, ...changes }),
    );
  });
  return api;
}

test.each([
  ['another resource', { resource: 'https://bank.test/mcp' }],
  ['another issuer', { issuer: 'https://bank.test' }],
  ['https://', { authorization_endpoint: 'http://issuer.test/auth' }],
])('discovery refuses metadata with the complaint "%s"', async (complaint, changes) => {
  const api = await describedAs(changes);
  const { error } = await (await operator(api)).connect(['--kind', 'oauth2', '--discover', `${api.url}/mcp`]).result();
  expect(error).toMatchObject({ code: 'discovery_failed', message: expect.stringContaining(complaint) });
});

test.each([
  ['another state', () => 'code=12345678&state=guess', 'not the address'],
  ['another issuer', (state) => `code=12345678&state=${state}&iss=https://bank.test`, 'came from https://bank.test'],
])('a code with %s is not redeemed, and a discovered URL adds no scope', async (_, query, complaint) => {
  const api = await describedAs({});
  const flags = ['--kind', 'oauth2', '--discover', `${api.url}/mcp`, '--client-id', 'app', '--sign-in', 'paste'];
  const connecting = (await operator(api)).connect(flags, null);
  const { searchParams } = await connecting.page();
  expect(searchParams.has('scope')).toBe(false);
  connecting.child.stdin.write(`${searchParams.get('redirect_uri')}?${query(searchParams.get('state'))}\n`);
  expect((await connecting.result()).error.message).toContain(complaint);
  expect(api.requests.map(({ url }) => url)).not.toContain('/token');
});

test('a catalog service brings its kind and URLs, and a sign-in that expires does not become client credentials', async () => {
  const [issuer, api] = [await mockIssuer(), await mockApi()];
  issuer.answer = (reply) => [200, { ...reply, refresh_token: undefined }];
  const { connect, command, call } = await operator(api);
  const file = join(tempFolder(), 'acme.json');
  const oauth = {
    tokenUrl: issuer.tokenUrl,
    authorizeUrl: `${issuer.url}/auth`,
    authorizeParams: { access_type: 'offline' },
  };
  const slots = [{ type: 'header', name: 'Authorization', format: 'Bearer {value}' }];
  writeFileSync(
    file,
    JSON.stringify({ title: 'Acme', keyUrl: api.url, hosts: [api.host], slots, env: ['ACME_TOKEN'], oauth }),
  );
  await command(['catalog', 'add', file]).exited;

  const connecting = connect([], JSON.stringify({ installed: { client_id: 'app', client_secret: newKey() } }));
  const { searchParams } = await connecting.page();
  expect(searchParams.get('access_type')).toBe('offline');
  await fetch(`${searchParams.get('redirect_uri')}?code=${newKey()}&state=${searchParams.get('state')}`);
  expect((await connecting.exited).stderr).toContain('No refresh token');
  expect((await call()).status).toBe(200);
  skipSeconds(3700);
  expect((await call()).refusal).toBe('credential_rejected');
  expect(issuer.forms).toHaveLength(1);
});
