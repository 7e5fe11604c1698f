import { vi } from 'vitest';
import { record } from '../audit/trail.ts';
import { post } from '../support/agent.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { operatorOf, startStandin } from '../support/standin.ts';

const HOUR = 3_600_000;

/** How often, then agent, secret, method, host and path. */
const CALLS = [
  [9, 'triage-bot', 'anthropic', 'POST', 'api.anthropic.com', '/v1/messages'],
  [6, 'triage-bot', 'github', 'GET', 'api.github.com', '/repos/acme/storefront/issues/#/comments'],
  [2, 'triage-bot', 'linear', 'POST', 'api.linear.app', '/graphql'],
  [5, 'release-agent', 'github', 'GET', 'api.github.com', '/repos/acme/storefront/pulls/#'],
  [2, 'release-agent', 'slack', 'POST', 'slack.com', '/api/chat.postMessage'],
  [4, 'support-agent', 'openai', 'POST', 'api.openai.com', '/v1/responses'],
  [2, 'support-agent', 'stripe', 'GET', 'api.stripe.com', '/v1/invoices/in_#'],
  [3, 'researcher', 'anthropic', 'POST', 'api.anthropic.com', '/v1/messages'],
].flatMap(([weight, ...call]) => Array(weight).fill(call));

const RELEASE_POLICY = {
  name: 'releases',
  description: 'Merges wait for a person, and nothing is deleted.',
  rules: [
    { name: 'no-deletes', host: 'api.github.com', methods: ['DELETE'], action: 'deny' },
    { name: 'merges', host: 'api.github.com', path: '/repos/*/*/pulls/*/merge', action: 'approve' },
    { name: 'chat', host: 'slack.com', action: 'allow', limit: '60/minute' },
  ],
};

function callAt(index) {
  const [agent, secret, method, host, path] = CALLS[(index * 13) % CALLS.length];
  const entry = { kind: 'request', source: '127.0.0.1', agent, method, host, port: 443 };
  const uses = [{ secret, version: 1, slot: 'header:authorization' }];
  const sent = { ...entry, path: path.replace('#', 1000 + ((index * 37) % 900)), uses };
  const ms = 40 + ((index * 7919) % (method === 'POST' ? 3200 : 260));
  if (index % 23 === 0) {
    const refusal = { outcome: 'refused', status: 403, code: 'blocked_by_default_policy', unsent: true };
    return [{ ...entry, agent: 'researcher', method: 'GET', host: 'arxiv.org', path: '/list/cs.CR/new' }, refusal];
  }
  if (index % 131 === 0) return [sent, { outcome: 'failed', status: 502, code: 'upstream_failed', ms }];
  const echoed = secret === 'stripe' && index % 50 === 1 ? [secret] : undefined;
  return [sent, { outcome: 'forwarded', status: secret === 'linear' && index > 5000 ? 401 : 200, ms, echoed }];
}

/** A day of made-up traffic. */
function writeTraffic(call, now) {
  for (let index = 1, ago = 24 * HOUR; ago > 5000; index++) {
    const [entry, result] = callAt(index);
    call({ ...entry, at: now - Math.round(ago) }, result);
    ago -= 14_000 / (1.1 + 0.75 * Math.sin((ago / HOUR + 1) / 3.6) + 0.2 * Math.sin((ago / HOUR) * 1.9));
  }
}

/** An installation that has been in use. No name resolves, so nothing is dialed. */
export async function busyStandin() {
  const env = { STANDIN_HOME: tempFolder() };
  const { admin } = operatorOf(env);
  const now = Date.now();
  try {
    vi.setSystemTime(now - 97 * 24 * HOUR);
    for (const name of new Set(CALLS.map(([, secret]) => secret))) {
      const agents = [...new Set(CALLS.filter(([, secret]) => secret === name).map(([agent]) => agent))];
      await admin('secret.connect', { name, value: newKey(), agents, maxAgeDays: name === 'stripe' ? 90 : undefined });
    }
  } finally {
    vi.useRealTimers();
  }
  await record(env, (call) => writeTraffic(call, now));
  const standin = await startStandin({ env });
  await admin('secret.rotate', { name: 'github', value: newKey(), check: false });
  await admin('policy.apply', { policy: RELEASE_POLICY, agents: ['release-agent'] });
  await admin('agent.allow', {
    agent: 'triage-bot',
    rule: { host: 'docs.acme.example', methods: ['GET'], action: 'allow' },
  });
  await admin('agent.grant', {
    agent: 'triage-bot',
    secret: 'slack',
    expiresAt: new Date(now + 8 * HOUR).toISOString(),
  });
  await admin('agent.add', { agent: 'old-crawler', policy: 'read-only-web' });
  await admin('agent.disable', { agent: 'old-crawler' });

  const refused = await (await standin.agent('triage-bot')).request('https://status.acme.example/incidents');
  const merge = JSON.stringify({ commit_title: 'Release 4.12.0', merge_method: 'squash' }, null, 2);
  (await standin.agent('release-agent'))
    .request('https://api.github.com/repos/acme/storefront/pulls/1482/merge', { ...post(merge), method: 'PUT' })
    .catch(() => {});
  await admin('approval.list', { waitSeconds: 10 });
  return { ...standin, env, refusedId: refused.headers['x-standin-request-id'] };
}
