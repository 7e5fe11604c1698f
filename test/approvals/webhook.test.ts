import { createHmac, randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { signatureOf } from '../../src/approvals/webhook.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { post } from '../support/agent.ts';
import { holdingScene } from '../support/approvals.ts';
import { standin } from '../support/cli.ts';
import { mockApi, mockAuthority } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

const signingKey = () => randomBytes(32).toString('base64');
const setHook = (admin, { url }, key = signingKey()) =>
  admin('approval.webhook.set', { url: `${url}/hook-path`, key, allowPrivate: true, upstreamCa: mockAuthority.ca });

test('the signature is that of the Standard Webhooks test vector', () => {
  const notice = { id: 'msg_p5jXN8AQM9LWM0D4loKWxJek', body: '{"test": 2432232314}' };
  expect(signatureOf(new Plaintext('MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw'), notice, '1614265330')).toBe(
    'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  );
});

test('the webhook is told of a held request and of its end, signed, and no key is in a notice or a file', async () => {
  const hook = await mockApi();
  const { admin, hold, key, home, logs } = await holdingScene();
  const secret = signingKey();
  await setHook(admin, hook, `whsec_${secret}`);
  const { id } = await hold('/merge', post(`"${key} ${secret}"`));
  await expect.poll(() => hook.requests[0]?.body).toBeDefined();
  await admin('approval.deny', { id });
  await expect.poll(() => hook.requests[1]?.body).toBeDefined();

  expect(hook.requests.map(({ body }) => JSON.parse(body))).toMatchObject([
    { type: 'approval.requested', data: { id, path: '/merge' } },
    { type: 'approval.settled', data: { id, state: 'denied', by: 'local' } },
  ]);
  for (const { headers, body } of hook.requests) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    const mac = createHmac('sha256', Buffer.from(secret, 'base64')).update(signed).digest('base64');
    expect(headers['webhook-signature']).toBe(`v1,${mac}`);
  }
  const kept = { ...filesIn(home), logs: logs.join(), shown: JSON.stringify(await admin('approval.webhook.show')) };
  const all = { ...kept, notices: JSON.stringify(hook.requests) };
  expect([...holding(key, all), ...holding(secret, all), ...holding('/hook-path', kept)]).toEqual([]);
});

test('a webhook that never answers holds up no request, and its queue is bounded', async () => {
  const hook = await mockApi(() => {});
  const { admin, hold, logs } = await holdingScene();
  await setHook(admin, hook);
  for (let round = 0; round < 66; round++) {
    const { reply, id } = await hold();
    await admin('approval.approve', { id });
    expect((await reply).status).toBe(200);
  }
  expect(hook.requests).toHaveLength(4);
  expect(logs.filter((line) => line.includes('notices are dropped'))).toHaveLength(1);
});

test('a notice that fails is sent again under the same id', async () => {
  const hook = await mockApi((_, response) => response.writeHead(hook.requests.length === 1 ? 500 : 204).end());
  const { admin, hold } = await holdingScene();
  await setHook(admin, hook);
  await hold();
  await expect.poll(() => hook.requests.length).toBe(2);
  expect(hook.requests[1].headers['webhook-id']).toBe(hook.requests[0].headers['webhook-id']);
});

test('the URL is held to the address guard, and the key comes from standard input', async () => {
  const hook = await mockApi(undefined, { secure: false });
  const { admin, env } = await startStandin();
  const key = signingKey();
  for (const input of [
    { url: 'http://hooks.test/', key },
    { url: hook.url, key: 'short' },
  ])
    await expect(admin('approval.webhook.set', input)).rejects.toMatchObject({ code: 'invalid_input' });
  await admin('approval.webhook.set', { url: hook.url, key });
  await expect(admin('approval.webhook.test')).rejects.toMatchObject({ code: 'webhook_failed' });
  expect(hook.sockets).toEqual([]);

  await standin(['approval', 'webhook', 'set', hook.url, '--allow-private'], { env, input: `${key}\r\n` });
  await admin('approval.webhook.test');
  expect(JSON.parse(hook.requests[0].body).type).toBe('approval.test');
  await admin('approval.webhook.remove');
  expect(await admin('approval.webhook.show')).toEqual({ webhook: null });
});
