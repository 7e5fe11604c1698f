import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { invalid, StandinError } from '../../errors.ts';
import { nameSchema } from '../../policy/schema.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { type Change, currentVersion, type Secret, type State } from '../../vault/model.ts';
import { newAgent, withGrant, withoutGrant } from '../grants.ts';
import { byName, type Context, find, operation } from '../operation.ts';
import { checkValue, widenings } from '../secret-checks.ts';
import { applySettings, initialSettings, settingsInput } from '../secret-settings.ts';

const valueSchema = z.string().transform((text) => new Plaintext(text));
const named = z.strictObject({ name: nameSchema });

/** Each secret's name to the agents it is granted to. */
function holders(state: State): Map<string, string[]> {
  const result = new Map<string, string[]>();
  for (const { name, grants } of byName(state.agent.values())) {
    for (const { secret } of grants) result.set(secret, [...(result.get(secret) ?? []), name]);
  }
  return result;
}

/** A secret as it may be shown: nothing of its value, sealed or not. */
function describe({ versions, upstreamCa, ...settings }: Secret, agents: ReadonlyMap<string, string[]>) {
  return {
    ...settings,
    upstreamCa: upstreamCa && new X509Certificate(upstreamCa).subject.replaceAll('\n', ', '),
    agents: agents.get(settings.name) ?? [],
    version: versions.at(-1)?.number as number,
    versions: versions.map(({ number, createdAt, restoredFrom, barred }) => ({
      number,
      createdAt,
      restoredFrom,
      barred,
    })),
  };
}

export type SecretView = ReturnType<typeof describe>;

function show(name: string, { core: { vault } }: Context): SecretView {
  return describe(find(vault.state.secret, 'secret', name), holders(vault.state));
}

async function modify(name: string, context: Context, edit: (secret: Secret) => Secret): Promise<SecretView> {
  await context.change((state) => {
    const secret = edit(find(state.secret, 'secret', name));
    return { target: summarize(secret), changes: [{ kind: 'secret', put: secret }] };
  });
  return show(name, context);
}

const summarize = (secret: Secret): string =>
  `${secret.name} v${currentVersion(secret).number} for ${secret.hosts.join(', ')}`;

function withVersion(secret: Secret, value: Plaintext, { core }: Context, restoredFrom?: number): Secret {
  checkValue(value, secret.name, secret);
  const version = core.vault.sealVersion(secret.name, (secret.versions.at(-1)?.number ?? 0) + 1, value);
  return { ...secret, versions: [...secret.versions, restoredFrom ? { ...version, restoredFrom } : version] };
}

const setDisabled = (disabled: boolean) =>
  operation({ input: named, run: ({ name }, context) => modify(name, context, (secret) => ({ ...secret, disabled })) });

export const SECRET_OPERATIONS = {
  'secret.connect': operation({
    input: settingsInput.extend({
      name: nameSchema,
      /** Without it the rest is still checked, so that nobody fetches a key for a command that cannot work. */
      value: valueSchema.optional(),
      service: z.string().optional(),
      /** Created if they do not exist. */
      agents: z.array(nameSchema).default([]),
    }),
    async run({ name, value, service, agents, ...settings }, context) {
      const { createdAgents } = await context.change((state) => {
        if (state.secret.has(name)) {
          throw new StandinError(
            409,
            'secret_exists',
            `Secret "${name}" exists already.`,
            `Give it a new value with: standin rotate ${name}`,
          );
        }
        const empty = {
          name,
          ...applySettings(initialSettings(name, service), settings),
          disabled: false,
          versions: [],
        };
        if (!value) throw invalid('value_required', `No value was given for "${name}".`, 'Send the key as "value".');
        const secret = withVersion(empty, value, context);
        const grants = agents.map(
          (agent): Change => ({ kind: 'agent', put: withGrant(state.agent.get(agent) ?? newAgent(agent), name) }),
        );
        return {
          target: summarize(secret) + (agents.length > 0 ? `, granted to ${agents.join(', ')}` : ''),
          changes: [{ kind: 'secret', put: secret }, ...grants],
          createdAgents: agents.filter((agent) => !state.agent.has(agent)),
        };
      });
      return { ...show(name, context), createdAgents };
    },
  }),

  'secret.rotate': operation({
    input: named.extend({ value: valueSchema }),
    run: ({ name, value }, context) => modify(name, context, (secret) => withVersion(secret, value, context)),
  }),

  /** Adds a version with an earlier one's value, so that history only grows. */
  'secret.rollback': operation({
    input: named.extend({ to: z.int().positive().optional() }),
    run: ({ name, to }, context) =>
      modify(name, context, (secret) => {
        const { number, restoredFrom } = currentVersion(secret);
        const wanted = to ?? (restoredFrom ?? number) - 1;
        const version = secret.versions.find((own) => own.number === wanted);
        const fix = `Give the value with: standin rotate ${name}`;
        if (!version || wanted === number)
          throw new StandinError(409, 'no_such_version', `"${name}" has no such earlier version.`, fix);
        if (version.barred) {
          const message = `Version ${wanted} of "${name}" is from before the secret was widened, and was not given again for that.`;
          throw new StandinError(409, 'version_barred', message, fix);
        }
        return withVersion(secret, context.core.vault.valueAt(secret, version), context, wanted);
      }),
  }),

  'secret.update': operation({
    input: settingsInput.extend({ name: nameSchema, value: valueSchema.optional() }),
    run: ({ name, value, ...settings }, context) =>
      modify(name, context, (old) => {
        const next = applySettings(old, settings);
        const current = context.core.vault.valueAt(old, currentVersion(old));
        const wider = widenings(old, next);
        // A stray space or blank line is named, or the right key would only be called another.
        if (value) checkValue(value, name, old);
        if (wider.length > 0 && !value?.equals(current)) {
          const message = `This would widen "${name}" to ${wider.join(', ')}, which needs its current value again.`;
          if (value)
            throw invalid(
              'value_mismatch',
              `${message} The value given is another.`,
              'Give the current value, or rotate first.',
            );
          throw invalid('value_required', message, 'Give the value on standard input or at the prompt.');
        }
        checkValue(current, name, next);
        if (wider.length === 0) return next;
        // Or one could rotate to a value of one's own, widen with that, and roll back to the real key.
        const versions = old.versions.map((version) =>
          version === currentVersion(old) ? version : { ...version, barred: 'widened' as const },
        );
        return { ...next, versions };
      }),
  }),

  'secret.disable': setDisabled(true),
  'secret.enable': setDisabled(false),

  'secret.remove': operation({
    input: named.extend({ dryRun: z.boolean().default(true) }),
    async run({ name, dryRun }, context) {
      const { secret } = await context.change((state) => {
        const secret = show(name, context);
        const revoked = secret.agents.map(
          (agent): Change => ({ kind: 'agent', put: withoutGrant(find(state.agent, 'agent', agent), name) }),
        );
        return { secret, target: name, changes: dryRun ? [] : [{ kind: 'secret', remove: name }, ...revoked] };
      });
      return { name, dryRun, versions: secret.versions.length, agents: secret.agents };
    },
  }),

  'secret.show': operation({ input: named, run: ({ name }, context) => show(name, context) }),

  'secret.list': operation({
    input: z.strictObject({}),
    run(_, { core: { vault } }) {
      const agents = holders(vault.state);
      return { secrets: byName(vault.state.secret.values()).map((secret) => describe(secret, agents)) };
    },
  }),
};
