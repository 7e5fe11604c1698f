import * as z from 'zod';
import { jsonReply } from '../../admin/route.ts';
import { titleSchema } from '../../admin/secret-settings.ts';
import { StandinError } from '../../errors.ts';
import type { Agent } from '../../vault/model.ts';
import { assignedTo, findServed, isServed, servedAgents, termsOf } from '../agents.ts';
import { containerConfig } from '../container.ts';
import { proxyForContainers } from '../reach.ts';
import { rulesIn } from '../rules.ts';
import { secretRow } from '../secrets.ts';
import { type Asked, type Endpoints, NO_CONTENT, ok, SUCCESS } from './endpoint.ts';

const DEFAULT_AGENT = 'default';
/** Only a container's config holds an agent's token. */
const HIDDEN = '****';

const identifierSchema = z
  .string()
  .regex(/^[a-z\d][a-z\d-]{0,49}$/, 'an identifier is 1 to 50 lower-case letters, digits or dashes');

const agentRow = (agent: Agent) => ({
  id: agent.name,
  name: agent.title,
  identifier: agent.name,
  accessToken: HIDDEN,
  isDefault: agent.name === DEFAULT_AGENT,
  secretMode: termsOf(agent).secrets,
  createdAt: agent.createdAt,
});

const agentIn = ({ state, id }: Asked): Agent => findServed(state(), id);

/** Made when it is first asked for, so that no agent with every secret lies unused. */
async function defaultAgent({ call, state }: Asked): Promise<Agent> {
  await call('onecli.agent.add', { agent: DEFAULT_AGENT, title: 'Default' });
  return findServed(state(), DEFAULT_AGENT);
}

function grantsOf(asked: Asked) {
  const agent = agentIn(asked);
  const rows = assignedTo(agent)
    .flatMap((name) => asked.state().secret.get(name) ?? [])
    .map(secretRow);
  const secrets = rows.map(({ id, name, type, scope }) => ({ secretId: id, name, type, scope }));
  return { agentId: agent.name, mode: agent.everySecret ? 'all' : 'grants', connections: [], secrets };
}

export const AGENT_ENDPOINTS: Endpoints = {
  'GET /agents': ({ state }) => ok(servedAgents(state()).map(agentRow)),
  'GET /agents/default': async (asked) => ok(agentRow(await defaultAgent(asked))),
  'GET /agents/:': (asked) => ok(agentRow(agentIn(asked))),

  async 'POST /agents'({ body, call, state }) {
    const { name, identifier, parentIdentifier } = await body(
      z.strictObject({ name: titleSchema, identifier: identifierSchema, parentIdentifier: identifierSchema.nullish() }),
    );
    const { created } = await call('onecli.agent.add', {
      agent: identifier,
      title: name,
      parent: parentIdentifier ?? undefined,
    });
    if (!created) throw new StandinError(409, 'agent_exists', `Agent "${identifier}" exists already.`, 'Use it.');
    return { status: 201, json: agentRow(findServed(state(), identifier)) };
  },

  async 'PATCH /agents/:'({ body, call, id }) {
    const { name } = await body(z.strictObject({ name: titleSchema }));
    await call('onecli.agent.set', { agent: id, title: name });
    return SUCCESS;
  },

  async 'DELETE /agents/:'(asked) {
    const { call, state } = asked;
    const { name } = await call('agent.remove', { agent: agentIn(asked).name });
    for (const { id, agentId } of rulesIn(state())) if (agentId === name) await call('onecli.rule.remove', { id });
    return NO_CONTENT;
  },

  async 'POST /agents/:/regenerate-token'(asked) {
    await asked.call('agent.rotate-token', { agent: agentIn(asked).name });
    return ok({ accessToken: HIDDEN });
  },

  async 'PATCH /agents/:/secret-mode'({ body, call, id }) {
    const { mode } = await body(z.strictObject({ mode: z.enum(['all', 'selective']) }));
    await call('onecli.agent.set', { agent: id, secrets: mode });
    return SUCCESS;
  },

  'GET /agents/:/secrets': (asked) => ok(assignedTo(agentIn(asked))),

  async 'PUT /agents/:/secrets'({ body, call, id }) {
    const { secretIds } = await body(z.strictObject({ secretIds: z.array(z.string()).nullable() }));
    await call('onecli.agent.set', { agent: id, assigned: secretIds ?? [] });
    return SUCCESS;
  },

  'GET /agents/:/grants': (asked) => ok(grantsOf(asked)),

  async 'PUT /agents/:/grants/secrets/:'(asked) {
    await asked.call('onecli.agent.set', { agent: asked.id, assign: asked.secondId });
    return ok(grantsOf(asked));
  },

  async 'DELETE /agents/:/grants/secrets/:'(asked) {
    const { name, grants } = agentIn(asked);
    if (grants.some(({ secret }) => secret === asked.secondId))
      await asked.call('agent.revoke', { agent: name, secret: asked.secondId });
    return NO_CONTENT;
  },

  async 'GET /container-config'(asked) {
    const { visit, state, call, log } = asked;
    const name = visit.query.get('agent');
    const agent = name === null ? await defaultAgent(asked) : state().agent.get(name);
    if (!isServed(agent)) {
      const error = 'There is no agent with that identifier. Create it first, with ensureAgent.';
      return { status: 404, json: { error, code: 'AGENT_NOT_FOUND', agentIdentifier: name } };
    }
    const access = await call('agent.access', { agent: agent.name });
    const config = containerConfig(access, agent, state(), proxyForContainers(visit.serving));
    // The SDK shows them to nobody.
    for (const warning of config.warnings) log.warn(warning);
    return jsonReply({ status: 200, json: JSON.stringify(config) });
  },
};
