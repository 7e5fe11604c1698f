import { expect, onTestFinished } from 'vitest';
import { callAdmin } from '../../src/admin/client.ts';
import { TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { findHome } from '../../src/home.ts';
import { createLog } from '../../src/log.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { startServer } from '../../src/server.ts';
import { TestAgent } from './agent.ts';
import { CLUSTER, onEngine } from './engine.ts';
import { newKey, tempFolder } from './fixtures.ts';
import { mockAuthority } from './mock-api.ts';

/** What an operator does, through the admin API of whichever server owns the home in `env`. */
export function operatorOf(env, admin = (name, input = {}) => callAdmin(onEngine(env), name, input)) {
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

/** The vault's revision at a replica, or nothing while it is not ready. */
export const revisionAt = async ({ adminUrl }) => (await (await fetch(`${adminUrl}/ready`)).json()).revision;

/**
 * An operator who calls one replica, while agents use another. Each call waits until its change has reached the other,
 * as P5 allows, and a question to the audit trail waits for the other's journal.
 */
function operatorAcross(desk, traffic) {
  return operatorOf(desk.env, async (name, input = {}) => {
    if (/^(audit\.|secret\.(show|list)|status)/.test(name)) await traffic.admin('audit.summary').catch(() => {});
    const output = await desk.admin(name, input);
    const revision = await revisionAt(desk);
    await expect.poll(async () => !((await revisionAt(traffic).catch(() => {})) < revision)).toBe(true);
    return output;
  });
}

/** Starts a server with `start`. On PostgreSQL it starts two, unless the test has chosen its own database. */
export async function oneOrTwo(given, start) {
  const traffic = await start(onEngine(given));
  if (!CLUSTER || 'STANDIN_DATABASE_URL' in given) return traffic;
  const desk = await start({ ...traffic.env, STANDIN_HOME: tempFolder() }, traffic.proxyUrl);
  return { ...traffic, ...operatorAcross(desk, traffic), desk };
}

/**
 * The real server inside the test's process, on free ports. No name goes to real DNS: `localhost` names and `*.test` are
 * loopback, and `dns` gives a name other addresses, or a function that finds them.
 */
export const startStandin = ({ env = {}, ...options } = {}) =>
  oneOrTwo({ STANDIN_HOME: tempFolder(), ...env }, (env, publicUrl) => startInProcess(env, { publicUrl, ...options }));

async function startInProcess(env, { dns = {}, ...options }) {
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
