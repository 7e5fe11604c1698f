import { mockApi, rawApi } from './mock-api.ts';
import { startStandin } from './standin.ts';

async function around(api, { secret, server }) {
  const standin = await startStandin(server);
  return { api, ...standin, ...(await standin.connect(api, secret)) };
}

/** A server, a mock API with secret "acme" bound to it, and agent "bot", which is granted that secret. */
export const scene = async (respond, { api, ...options } = {}) => around(await mockApi(respond, api), options);

/** The same, with an API that answers in raw bytes. */
export const rawScene = async (respond, options = {}) => around(await rawApi(respond), options);

/** Lets an agent reach a mock that has no secret. */
export const allow = (admin, api, more = {}, agent = 'bot') =>
  admin('agent.allow', { agent, rule: { host: api.host, action: 'allow', private: true, ...more } });

export const applyPolicy = (admin, rules, more = {}) =>
  admin('policy.apply', { policy: { name: 'custom', rules, ...more }, agents: ['bot'] });

export const bearer = (token) => ({ headers: { Authorization: `Bearer ${token}` } });

/** The key that a mock API was sent. */
export const keyIn = (request) => request.headers.authorization.replace('Bearer ', '');

/** An API whose `/stream` sends one line and stays open. The test writes the rest through `streams`. */
export function streamer() {
  const streams = [];
  const respond = (request, response) => {
    if (!request.url.startsWith('/stream')) return response.end('ok');
    streams.push(response);
    response.write('first\n');
  };
  return { streams, respond };
}
