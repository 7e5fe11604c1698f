import { resolve } from 'node:path';
import * as z from 'zod';
import { DEFAULT_PROXY, urlOf } from '../../addresses.ts';
import { kindOf } from '../../credentials/kinds.ts';
import { effectiveSlots } from '../../inject/value-check.ts';
import type { GitLogin } from '../../launch/client-settings.ts';
import type { AgentAccess } from '../../launch/environment.ts';
import type { Screening } from '../../launch/inherited.ts';
import { formatHost, hostPattern } from '../../policy/hosts.ts';
import { nameSchema } from '../../policy/schema.ts';
import { placeholderOf } from '../../proxy/directory.ts';
import { Plaintext, toBytes } from '../../redact/plaintext.ts';
import { type Agent, liveGrants, type Secret, type State } from '../../vault/model.ts';
import { type Context, find, operation } from '../operation.ts';
import { chosenAgent } from './agents.ts';
import { allPolicies } from './policies.ts';

/** Reversed, so that of two secrets for one variable the first wins. */
const placeholdersOf = (state: State, secrets: readonly Secret[]): Record<string, string> =>
  Object.fromEntries(
    secrets.flatMap((secret) => secret.env.map((name) => [name, placeholderOf(state, secret)])).reverse(),
  );

const secretsOf = (agent: Agent, state: State): Secret[] =>
  liveGrants(agent).flatMap(({ secret }) => state.secret.get(secret) ?? []);

/** git speaks only Basic. The placeholder is the plain one, so that the repository's path can choose between secrets. */
function gitLoginsOf(secrets: readonly Secret[]): GitLogin[] {
  const logins = secrets.flatMap(({ slots, overrides, hosts, source }) => {
    if (kindOf(source)?.signer) return [];
    const all = [...effectiveSlots({ slots, overrides }), ...overrides.flatMap((own) => own.slots ?? [])];
    const slot = all.find((own) => own.type === 'basic');
    if (!slot) return [];
    const login =
      slot.half === 'password'
        ? { username: slot.other || 'x-access-token', password: 'placeholder' }
        : { username: 'placeholder', password: slot.other ?? '' };
    return hosts.map((host) => ({ host: formatHost(hostPattern(host)), ...login }));
  });
  return logins.filter(({ host }, index) => logins.findIndex((other) => other.host === host) === index);
}

function accessOf(agent: Agent, { core, serving }: Context): AgentAccess {
  const { state } = core.vault;
  const secrets = secretsOf(agent, state);
  const rules = [...(allPolicies(state).get(agent.policy)?.rules ?? []), ...agent.allow];
  return {
    agent: agent.name,
    token: core.vault.tokenOf('agent', agent).token.reveal(),
    proxyUrl: serving?.publicUrl ?? serving?.proxyUrl ?? urlOf(DEFAULT_PROXY),
    serving: serving !== undefined,
    caCertificate: core.caCertificate,
    placeholders: placeholdersOf(state, secrets),
    gitLogins: gitLoginsOf(secrets),
    hosts: [...new Set([...secrets.flatMap(({ hosts }) => hosts), ...rules.map(({ host }) => host)])],
  };
}

/** Every secret counts, granted or not: a key that this agent may not use must not reach it by inheritance either. */
function screen(inherited: Record<string, string>, { core: { vault, redactor } }: Context): Screening {
  const secrets = [...vault.state.secret.values()];
  const standsFor = new Map(Object.entries(placeholdersOf(vault.state, secrets)));
  const holderOf = (value: Plaintext): Secret | undefined =>
    secrets.find((secret) => secret.versions.some((version) => vault.valueAt(secret, version).equals(value)));
  const replaced: [string, string][] = [];
  const withheld: string[] = [];
  for (const [name, value] of Object.entries(inherited)) {
    const holdsSecret = redactor.known.find(toBytes(`${name}=${value}`)).length > 0;
    const holder = holdsSecret ? holderOf(new Plaintext(value.trim())) : undefined;
    const placeholder = holder ? placeholderOf(vault.state, holder) : standsFor.get(name);
    if (placeholder) replaced.push([name, placeholder]);
    else if (holdsSecret) withheld.push(name);
  }
  return { replaced: Object.fromEntries(replaced), withheld };
}

/** The only replies that hold an agent's token. */
export const LAUNCH_OPERATIONS = {
  /** What it takes to start the agent. */
  'agent.access': operation({
    input: z.strictObject({ agent: nameSchema }),
    verbatim: true,
    run: ({ agent }, context) => accessOf(find(context.core.vault.state.agent, 'agent', agent), context),
  }),

  /** The same for `standin run`, with what it must keep from the command. The variables are neither stored nor logged. */
  'agent.launch': operation({
    input: z.strictObject({ agent: nameSchema.optional(), inherited: z.record(z.string(), z.string()).default({}) }),
    verbatim: true,
    run({ agent: name, inherited }, context) {
      const { home, vault } = context.core;
      const agent = chosenAgent(vault.state, name);
      return {
        access: accessOf(agent, context),
        screening: screen(inherited, context),
        // A key source that is no file, such as the keychain, resolves to a path that does not exist.
        serverPaths: [home.folder, home.keyFile, resolve(vault.keySource)],
      };
    },
  }),
};
