import { onTestFinished } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { findHome } from '../../src/home.ts';
import { createLog } from '../../src/log.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { startServer } from '../../src/server.ts';
import { TestAgent } from './agent.ts';
import { newKey, tempFolder } from './fixtures.ts';
import { mockAuthority } from './mock-api.ts';

/** What an operator does, through the admin API of whichever server owns the home in `env`. */
export function operatorOf(env) {
  const admin = (name, input = {}) => callAdmin(env, name, input);
  const agent = async (name = 'bot') => new TestAgent(await admin('agent.access', { agent: name }));
  return {
    admin,
    agent,
    /** Binds a new key to a mock API, and grants it to agent "bot". */
    async connect(api, settings = {}) {
      const defaults = { name: 'acme', value: newKey(), agents: ['bot'], allowPrivate: true };
      const input = { ...defaults, hosts: [api.host], upstreamCa: mockAuthority.ca, ...settings };
      await admin('secret.connect', input);
      return { key: input.value, bot: input.agents[0] && (await agent(input.agents[0])) };
    },
    /** Records of requests, newest first. */
    async requests(filter = {}) {
      const { records } = await admin('audit.list', { limit: 1000, ...filter });
      return records.filter(({ kind }) => kind === 'request');
    },
  };
}

/**
 * The real server inside the test's process, on free ports. No name goes to real DNS: `localhost` names and `*.test` are
 * loopback, and `dns` gives other answers, which are for the guard to refuse.
 */
export async function startStandin({ dns = {}, env: more = {}, ...options } = {}) {
  const env = { STANDIN_HOME: tempFolder(), ...more };
  const logs = [];
  const lookups = [];
  const lookup = async (host) => {
    lookups.push(host);
    if (host in dns) return typeof dns[host] === 'function' ? dns[host]() : dns[host];
    if (/(^|\.)localhost$|\.test$/.test(host)) return ['127.0.0.1'];
    throw Object.assign(new Error(`no such host ${host}`), { code: 'ENOTFOUND' });
  };
  const redactor = new Redactor(TOKEN_PATTERNS);
  const log = createLog(redactor, 'trace', { write: (line) => logs.push(line) });
  const anyPort = { host: '127.0.0.1', port: 0 };
  const home = findHome(env);
  const server = await startServer({ home, env, redactor, log, lookup, proxy: anyPort, admin: anyPort, ...options });
  onTestFinished(() => {
    server.hurry();
    return server.stop();
  });
  return { ...operatorOf(env), ...server.card, server, env, home: home.folder, logs, lookups };
}
