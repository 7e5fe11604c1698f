import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { standin } from '../support/cli.ts';
import { mockApi, mockAuthority } from '../support/mock-api.ts';
import { applyPolicy, scene } from '../support/scene.ts';

const maybe = (...values) => fc.constantFrom(undefined, ...values);
const toolCall = (name) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } });
const BODIES = [
  toolCall('read'),
  toolCall('delete_x'),
  [toolCall('read'), toolCall('DELETE_x')],
  { jsonrpc: '2.0', id: 1, method: 'ping' },
  { token: 'placeholder' },
].map((body) => JSON.stringify(body));

test('explain and the live proxy agree on the outcome, the rule and the secrets', { timeout: 120_000 }, async () => {
  const { api, bot, admin, connect, requests } = await scene();
  await connect(api, { name: 'narrow', paths: ['/b/*'] });
  const [bodied, keyless] = [await mockApi(), await mockApi()];
  await connect(bodied, { name: 'bodied', slots: [{ type: 'body', field: 'token' }] });
  const plain = await mockApi(undefined, { secure: false });

  const hosts = [api.host, api.host, bodied.host, keyless.host, plain.host, 'localhost', '*'];
  const rule = fc
    .record({
      host: fc.constantFrom(...hosts),
      methods: maybe(undefined, ['GET'], ['POST', 'DELETE']),
      path: maybe(undefined, '/a', '/a/*', '/b/*', '/*/x'),
      tools: maybe(undefined, undefined, ['delete_*'], ['read']),
      action: fc.constantFrom('allow', 'allow', 'deny', 'approve', 'approve', 'tunnel'),
      limit: maybe('1000/second'),
      private: fc.boolean(),
    })
    .map(({ host, action, limit, ...rest }) => ({
      host,
      action,
      ...(action === 'tunnel' ? {} : rest),
      limit: action === 'deny' ? undefined : limit,
      private: rest.private && host !== '*',
    }));
  const request = fc.record({
    to: fc.constantFrom(api, api, bodied, keyless, plain),
    method: fc.constantFrom('GET', 'POST', 'POST', 'DELETE'),
    path: fc.constantFrom('/a', '/A/', '/a/x', '/b/x', '/b/x?_method=delete', '/b/../a', '//a', '/%61/x'),
    header: maybe(
      ['Authorization', 'Bearer placeholder'],
      ['Authorization', 'Bearer placeholder-narrow'],
      ['Authorization', 'Bearer its-own-key'],
      ['X-HTTP-Method-Override', 'DELETE'],
    ),
    body: fc.constantFrom('', '{broken', ...BODIES),
  });

  /** Sends it, approves it if it is held, and reads the rest from its record. */
  const live = async ({ to, method, path, headers, body }) => {
    let done = false;
    const init = { method, headers: Object.fromEntries(headers), body };
    const sending = bot
      .tunnel(to.host, { cleartext: to === plain, ca: [bot.ca, mockAuthority.ca] })
      .then((tunnel) => tunnel.request(path, init).finally(() => tunnel.socket.destroy()))
      .catch((error) => expect(error.message).toContain('private_address'))
      .finally(() => (done = true));
    while (!done)
      for (const { id } of (await admin('approval.list')).approvals) await admin('approval.approve', { id });
    await sending;
    const [record] = await requests({ limit: 3 });
    const passed = record.approval ? 'approve' : record.method === 'CONNECT' ? 'tunnel' : 'allow';
    // The keyless mock's CA is not trusted, so what is allowed to it fails after the decision.
    const refused = record.outcome === 'refused';
    return {
      outcome: refused ? 'deny' : passed,
      code: refused ? record.code : undefined,
      rule: record.rule ?? null,
      uses: refused ? [] : (record.uses ?? []),
      tools: record.tools ?? [],
    };
  };

  const outcomes = new Set();
  const cases = fc.tuple(
    fc.array(rule, { minLength: 2, maxLength: 6 }),
    fc.constantFrom('allow', 'deny'),
    fc.array(request, { minLength: 5, maxLength: 5 }),
  );
  for (const [rules, fallback, sent] of await fc.sample(cases, { seed: 3, numRuns: 40 })) {
    await applyPolicy(admin, rules, { default: fallback });
    for (const { to, method, path, header, body } of sent) {
      const headers = [
        ['Content-Type', 'application/json'],
        ['Content-Length', `${body.length}`],
        ...(header ? [header] : []),
      ];
      const asked = { agent: 'bot', method, url: to.url + path, headers, body };
      // The test's client sends cleartext inside a CONNECT, which a tunnel rule would take; ordinary ones do not.
      if (to === plain && rules.some(({ action }) => action === 'tunnel')) continue;
      const { outcome, refusal, rule, uses, tools } = await admin('policy.explain', asked);
      const happened = await live({ to, method, path, headers, body });
      expect(happened, JSON.stringify([rules, asked])).toEqual({ outcome, code: refusal?.code, rule, uses, tools });
      outcomes.add(refusal?.code ?? outcome);
    }
  }
  expect([...outcomes]).toEqual(
    expect.arrayContaining(['allow', 'approve', 'tunnel', 'blocked_by_policy', 'malformed_body', 'private_address']),
  );
});

test('explaining sends, resolves, records and counts nothing, and can try a draft', async () => {
  const { api, bot, admin, env, lookups, requests } = await scene();
  await applyPolicy(admin, [{ name: 'search', host: api.host, action: 'allow', limit: '1/day' }]);
  const { stdout } = await standin(['policy', 'explain', 'delete', `${api.host}/café#top`], { env });
  expect(stdout).toMatch(/caf%c3%a9\n.*allowed.*search.*acme v1 in header authorization.*1\/day/s);
  const draft = `name: draft\nrules:\n  - { name: none, host: localhost, action: deny }`;
  expect(await admin('policy.explain', { url: api.url, draft })).toMatchObject({ outcome: 'deny', rule: 'none' });
  expect([lookups, await requests(), api.sockets]).toEqual([[], [], []]);
  expect((await bot.request(api.url)).status).toBe(200);
});
