import { serviceOf } from '../catalog/catalog.ts';
import { Refusal } from '../errors.ts';
import { placeholderFor } from '../inject/placeholders.ts';
import type { Agent, Secret, State } from '../vault/model.ts';

/** Where an agent asks the proxy itself. `.internal` is reserved for private use, so no public host has the name. */
export const OWN_HOST = 'standin.internal';

export const placeholderOf = (state: State, { name, service }: Secret): string =>
  placeholderFor(name, serviceOf(state, service)?.placeholderPrefix);

/** What `GET /services` answers: where the agent's secrets go, and what to send in their place. */
export function directoryOf(state: State, agent: Agent, secrets: readonly Secret[]): string {
  const services = secrets.map((secret) => {
    const { name, hosts, paths, env } = secret;
    return { name, hosts, paths, placeholder: placeholderOf(state, secret), env };
  });
  return JSON.stringify({ agent: agent.name, policy: agent.policy, services });
}

export const NO_SUCH_PAGE = new Refusal(
  404,
  'not_found',
  `${OWN_HOST} is Standin itself, and has no such page.`,
  `Ask for: GET http://${OWN_HOST}/services`,
);
