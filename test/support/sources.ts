import { withPlaceholder } from './agent.ts';
import { mockApi } from './mock-api.ts';
import { startStandin } from './standin.ts';
import { filesIn, holding } from './traces.ts';

/** A server with secret "acme" from `source`, bound to an API that echoes the credential it is sent. */
export async function sourced(source, value, more = {}) {
  const api = await mockApi((request, response) => response.end(request.headers.authorization));
  const standin = await startStandin();
  const { bot } = await standin.connect(api, { value, source, ...more });
  const call = () => bot.request(api.url, withPlaceholder);
  return {
    ...standin,
    api,
    bot,
    call,
    /** The key that the API gets now, or false. */
    sent: async () => (await call()).status === 200 && api.requests.at(-1).headers.authorization.slice(7),
    /** What the agent and the operator are told when there is no value. */
    failure: async () => ({
      ...JSON.parse((await call()).text),
      problem: (await standin.admin('secret.show', { name: 'acme' })).problem,
    }),
    /** The files and logs that hold `secret`. */
    tracesOf: (secret) => holding(secret, { ...filesIn(standin.home), logs: standin.logs.join() }),
  };
}
