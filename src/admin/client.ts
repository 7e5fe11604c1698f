import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { codeOf, invalid, messageOf, type Problem, StandinError } from '../errors.ts';
import { findHome, ownFolder } from '../home.ts';
import { isLoopbackName } from '../policy/hosts.ts';
import { bareHost } from '../url-host.ts';
import type { Answer, InputOf, OperationName, OutputOf } from './perform.ts';

const TIMEOUT_MS = 60_000;

/** Calls an admin operation: on the server that `STANDIN_URL` names, on this home's server, or with no server at all. */
export async function callAdmin<Name extends OperationName>(
  env: NodeJS.ProcessEnv,
  name: Name,
  input: InputOf<Name>,
): Promise<OutputOf<Name>> {
  const { status, json } = await (env.STANDIN_URL ? callRemote : callHome)(env, name, input);
  let body: { error?: Problem } | undefined;
  try {
    body = JSON.parse(json);
  } catch {
    // Something other than Standin answered. Reported below.
  }
  if (status === 200 && body) return body as OutputOf<Name>;
  if (!body?.error?.code)
    throw new StandinError(
      502,
      'unexpected_reply',
      `The server answered HTTP ${status}, and not as Standin does.`,
      'Check STANDIN_URL.',
    );
  throw new StandinError(status, body.error.code, body.error.message, body.error.fix, body.error.retriable);
}

async function callHome(env: NodeJS.ProcessEnv, name: string, input: unknown): Promise<Answer> {
  const home = findHome(env);
  const owner = await (await import('../ownership.ts')).claimHome(home);
  if (owner.server && home.databaseUrl !== undefined && !existsSync(ownFolder(home))) {
    const message = `STANDIN_DATABASE_URL is set, but the server of ${home.folder} runs on SQLite.`;
    throw invalid('other_vault', message, 'Stop that server, or set another STANDIN_HOME.');
  }
  if (owner.server) return post(new URL(owner.server.adminUrl), owner.server.token, name, input);
  try {
    return await (await import('./local.ts')).performLocally(home, env, name, input);
  } finally {
    owner.lock.release();
  }
}

function callRemote(env: NodeJS.ProcessEnv, name: string, input: unknown): Promise<Answer> {
  const url = URL.parse(env.STANDIN_URL as string);
  if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && isLoopbackName(bareHost(url)))) {
    throw invalid(
      'invalid_url',
      'STANDIN_URL must be an https:// URL, or http:// on loopback.',
      'Put TLS in front of the admin port, or use an SSH tunnel.',
    );
  }
  if (!env.STANDIN_TOKEN)
    throw invalid(
      'token_missing',
      'STANDIN_URL is set, but STANDIN_TOKEN is not.',
      'On the server, run: standin admin token',
    );
  return post(url, env.STANDIN_TOKEN.trim(), name, input);
}

async function post(base: URL, token: string, name: string, input: unknown): Promise<Answer> {
  const { request, Agent } = await (base.protocol === 'https:' ? import('node:https') : import('node:http'));
  // Not relative to the base: a path that starts with two slashes would name another host.
  const url = new URL(`${base.origin}${base.pathname.replace(/\/+$/, '')}/admin/${name}`);
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  try {
    // An agent of its own, because Node's global one can follow proxy variables, and this body can hold a key.
    const call = request(url, {
      method: 'POST',
      headers,
      agent: new Agent(),
      rejectUnauthorized: true,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const [response] = (await once(call.end(JSON.stringify(input)), 'response')) as [IncomingMessage];
    return { status: response.statusCode as number, json: await text(response) };
  } catch (error) {
    const cause = codeOf(error) === 'ABORT_ERR' ? 'it did not answer in time' : messageOf(error) || codeOf(error);
    throw new StandinError(
      503,
      'server_unreachable',
      `Standin at ${base.origin} cannot be reached: ${cause}`,
      'Check that it is running, then try again.',
    );
  }
}
