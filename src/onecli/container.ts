import { type AgentAccess, agentEnvironment } from '../launch/environment.ts';
import { hostPattern } from '../policy/hosts.ts';
import { type Agent, liveGrants, type State } from '../vault/model.ts';
import { nodeOptions } from './node-hook.ts';
import { DOCKER_HOST } from './reach.ts';
import { settingsIn } from './settings.ts';

const CA_PATH = '/tmp/onecli-gateway-ca.pem';
const ANTHROPIC_VARIABLES = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY'];

/** What OneCLI's SDK turns into a container's variables and mounts. */
export function containerConfig(
  access: AgentAccess,
  agent: Agent,
  state: State,
  proxy: { url: string; warnings: string[] },
) {
  // A name stays out of NO_PROXY if any secret or rule is about it, or a later grant and a block would both be missed.
  const hosts = [
    ...access.hosts,
    ...[...state.secret.values()].flatMap((secret) => secret.hosts),
    ...(agent.guards ?? []).map(({ host }) => host),
  ];
  // Only the CA is mounted, so there is no store for Java.
  const trust = { ca: CA_PATH, bundle: CA_PATH, javaStore: '' };
  const { JAVA_TOOL_OPTIONS: _, ...wiring } = agentEnvironment(
    { ...access, hosts, proxyUrl: proxy.url, placeholders: {} },
    trust,
  );
  // The name means nothing outside a container, so the proxy could not carry calls to servers on the host.
  if (!hosts.some((host) => hostPattern(host).host === DOCKER_HOST))
    for (const name of ['NO_PROXY', 'no_proxy']) wiring[name] = [wiring[name] || [], DOCKER_HOST].flat().join(',');

  const variables = liveGrants(agent).flatMap((grant) => {
    const secret = state.secret.get(grant.secret);
    return secret && !secret.disabled ? secret.env : [];
  });
  const anthropic = variables.find((name) => ANTHROPIC_VARIABLES.includes(name));
  return {
    env: {
      ...wiring,
      GIT_TERMINAL_PROMPT: '0',
      ...(settingsIn(state).nodeHook && { NODE_OPTIONS: nodeOptions(Object.keys(wiring)) }),
      // The plain word: NanoClaw starts no container with a value that looks like a key, as a named placeholder can.
      [anthropic ?? 'ANTHROPIC_API_KEY']: 'placeholder',
      ...(variables.includes('OPENAI_API_KEY') && { OPENAI_API_KEY: 'placeholder' }),
    },
    caCertificate: access.caCertificate,
    caCertificateContainerPath: CA_PATH,
    warnings: [...proxy.warnings, ...(anthropic ? [] : [`Agent "${agent.name}" has no Anthropic secret.`])],
  };
}
