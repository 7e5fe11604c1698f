import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ProxyAgent, request } from 'undici';
import { callAdmin } from '../../admin/client.ts';
import { findHome } from '../../home.ts';
import { createLog } from '../../log.ts';
import { startServer } from '../../server.ts';
import { auditTable } from '../audit/view.ts';
import { facts, type Output, paint } from '../output.ts';
import { type DemoApi, startDemoApi } from './demo-api.ts';

interface Step {
  readonly title: string;
  readonly facts: Record<string, string>;
}

const newKey = (): string => `acme_live_${randomBytes(16).toString('hex')}`;

/** The real server, in a folder that is deleted afterwards. The user's own vault and settings play no part. */
export async function runDemo(output: Output): Promise<void> {
  const env = { STANDIN_HOME: mkdtempSync(join(tmpdir(), 'standin-demo-')) };
  const { redactor } = output;
  const anyPort = { host: '127.0.0.1', port: 0 };
  const api = await startDemoApi(newKey());
  try {
    const log = createLog(redactor, 'silent');
    const server = await startServer({ home: findHome(env), env, redactor, log, proxy: anyPort, admin: anyPort });
    try {
      const steps = await play(env, api);
      const { records } = await callAdmin(env, 'audit.list', {});
      output.result({ steps, records }, () =>
        [
          ...steps.map(
            (step, index) =>
              `${paint('bold', `${index + 1}. ${step.title}`)}\n${facts(step.facts).replace(/^/gm, '   ')}`,
          ),
          `${paint('bold', `${steps.length + 1}. All of it is in the audit trail`)}\n${auditTable(records.toReversed()).replace(/^/gm, '   ')}`,
          'Your turn: standin serve, then standin connect github --agent bot',
        ].join('\n\n'),
      );
    } finally {
      await server.stop();
    }
  } finally {
    api.close();
    rmSync(env.STANDIN_HOME, { recursive: true, force: true });
  }
}

async function play(env: NodeJS.ProcessEnv, api: DemoApi): Promise<Step[]> {
  await callAdmin(env, 'secret.connect', {
    name: 'acme',
    value: api.key,
    hosts: [api.host],
    agents: ['bot'],
    allowPrivate: true,
    upstreamCa: api.ca,
  });
  const steps: Step[] = [
    {
      title: 'The operator connects a service',
      facts: { Command: `standin connect acme --host ${api.host} --agent bot`, 'Vault holds': api.key },
    },
  ];
  const { proxyUrl, token, caCertificate } = await callAdmin(env, 'agent.access', { agent: 'bot' });
  const dispatcher = new ProxyAgent({ uri: proxyUrl, token: `Bearer ${token}`, requestTls: { ca: caCertificate } });

  const agentCalls = async (title: string, url: string): Promise<void> => {
    const authorization = 'Bearer placeholder';
    const { statusCode, body } = await request(url, { dispatcher, headers: { authorization } });
    const reply = (await body.text()).trim();
    const received = api.received.pop();
    const { error, message } = JSON.parse(reply);
    steps.push({
      title,
      facts: {
        'Agent sent': `GET ${url}  Authorization: ${authorization}`,
        'API received': received === undefined ? 'nothing' : `Authorization: ${received}`,
        'Agent got': `${statusCode} ${message ? `${error}: ${message}` : reply}`,
      },
    });
  };

  try {
    await agentCalls('The agent calls it, holding only "placeholder"', `https://${api.host}/me`);
    await agentCalls('The API echoes the key, and Standin scrubs it', `https://${api.host}/debug`);
    await agentCalls('The agent tries another host, and is refused', 'https://attacker.invalid/collect');
    api.key = newKey();
    await callAdmin(env, 'secret.rotate', { name: 'acme', value: api.key });
    await agentCalls('The operator rotates the key, and the running agent is not touched', `https://${api.host}/me`);
  } finally {
    await dispatcher.close();
  }
  return steps;
}
