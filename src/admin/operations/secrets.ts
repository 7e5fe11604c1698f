import * as z from 'zod';
import { invalid, StandinError } from '../../errors.ts';
import { checkSlotValue } from '../../inject/value-check.ts';
import { nameSchema } from '../../policy/schema.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { type Change, currentVersion, type Secret, type SecretVersion, type State } from '../../vault/model.ts';
import { newAgent, withGrant, withImplied, withoutGrant } from '../grants.ts';
import {
  checkOffered,
  refuseCompromised,
  refuseUnreplaced,
  requireLocalSource,
  tryAtService,
  tryAtSource,
  withCompromised,
  withVersion,
} from '../new-version.ts';
import { type Context, find, noInput, operation } from '../operation.ts';
import { applySettings, initialSettings, settingsInput } from '../secret-settings.ts';
import { type SecretView, viewSecret, viewSecrets } from '../secret-view.ts';
import { widenings } from '../widenings.ts';

const valueSchema = z
  .string()
  .transform((text) => new Plaintext(text))
  .optional();
const named = z.strictObject({ name: nameSchema });
/** Whether to try a new value before it is stored. */
const checkSchema = z.boolean().default(true);

async function modify(name: string, context: Context, edit: (secret: Secret) => Secret): Promise<SecretView> {
  await context.change((state) => {
    const secret = edit(find(state.secret, 'secret', name));
    return { target: summarize(secret), changes: [{ kind: 'secret', put: secret }] };
  });
  return viewSecret(context.core, name);
}

const summarize = (secret: Secret): string =>
  `${secret.name} v${currentVersion(secret).number} for ${secret.hosts.join(', ')}`;

function barEarlier(secret: Secret): Secret {
  const latest = currentVersion(secret);
  const versions = secret.versions.map(
    (own): SecretVersion => (own === latest ? own : { ...own, barred: own.barred ?? 'widened' }),
  );
  return { ...secret, versions };
}

/** A value that was tried under some settings must not be stored under others. */
function requireSameSettings(tried: Secret, now: Secret): void {
  if (JSON.stringify({ ...tried, versions: 0 }) === JSON.stringify({ ...now, versions: 0 })) return;
  throw new StandinError(409, 'secret_changed', `"${now.name}" was changed meanwhile.`, 'Look at it, then try again.');
}

const setDisabled = (disabled: boolean) =>
  operation({ input: named, run: ({ name }, context) => modify(name, context, (secret) => ({ ...secret, disabled })) });

export const SECRET_OPERATIONS = {
  'secret.connect': operation({
    input: settingsInput.extend({
      name: nameSchema,
      /** Without it the rest is still checked, so that nobody fetches a key for a command that cannot work. */
      value: valueSchema,
      service: z.string().optional(),
      /** Created if they do not exist. */
      agents: z.array(nameSchema).default([]),
      check: checkSchema,
    }),
    async run({ name, value, service, agents, check, ...settings }, context) {
      const draft = (state: State): Secret => {
        if (state.secret.has(name))
          throw new StandinError(
            409,
            'secret_exists',
            `Secret "${name}" exists already.`,
            `Give it a new value with: standin rotate ${name}`,
          );
        return {
          name,
          ...applySettings(initialSettings(state, name, service, settings.source), settings),
          disabled: false,
          versions: [],
        };
      };
      const empty = draft(context.core.vault.state);
      requireLocalSource(empty, context);
      let offered = checkOffered(empty, value, context);
      if (check) offered = await tryAtSource(empty, offered, context);
      const { createdAgents } = await context.change((state) => {
        const secret = withVersion(draft(state), offered, context);
        const chosen = agents.map((agent) => withGrant(state.agent.get(agent) ?? newAgent(agent), name));
        const others = [...state.agent.values()]
          .filter((agent) => agent.everySecret && !agents.includes(agent.name))
          .map((agent) => withImplied(agent, [name]));
        const holders = [...chosen, ...others];
        const names = holders.map((agent) => agent.name).join(', ');
        return {
          target: summarize(secret) + (names && `, granted to ${names}`),
          changes: [{ kind: 'secret', put: secret }, ...holders.map((put): Change => ({ kind: 'agent', put }))],
          createdAgents: agents.filter((agent) => !state.agent.has(agent)),
        };
      });
      return { ...(await viewSecret(context.core, name)), createdAgents, trial: offered.trial };
    },
  }),

  'secret.rotate': operation({
    input: named.extend({ value: valueSchema, compromised: z.boolean().default(false), check: checkSchema }),
    async run({ name, value, compromised, check }, context) {
      const tried = find(context.core.vault.state.secret, 'secret', name);
      requireLocalSource(tried, context);
      let offered = checkOffered(tried, value, context);
      const leaving = (secret: Secret): Secret => (compromised ? withCompromised(secret, context) : secret);
      refuseCompromised(leaving(tried), offered, context);
      if (check) offered = await tryAtService(tried, await tryAtSource(tried, offered, context), context);
      if (compromised) refuseUnreplaced(tried, offered, context);
      const view = await modify(name, context, (secret) => {
        requireSameSettings(tried, secret);
        return withVersion(leaving(secret), offered, context);
      });
      return { ...view, trial: offered.trial };
    },
  }),

  /** Adds a version with an earlier one's value, so that history only grows. */
  'secret.rollback': operation({
    input: named.extend({ to: z.int().positive().optional() }),
    run: ({ name, to }, context) =>
      modify(name, context, (secret) => {
        const { vault } = context.core;
        const { number, restoredFrom } = currentVersion(secret);
        const wanted = to ?? (restoredFrom ?? number) - 1;
        // Its latest copy has what an issuer handed out since.
        const version = secret.versions.findLast((own) => own.number === wanted || own.restoredFrom === wanted);
        const fix = `Give the value with: standin rotate ${name}`;
        if (!version || wanted === number)
          throw new StandinError(409, 'no_such_version', `"${name}" has no such earlier version.`, fix);
        if (version.barred) {
          const why =
            version.barred === 'compromised' ? 'is marked as compromised' : 'is from before the secret was widened';
          throw new StandinError(409, 'version_barred', `Version ${wanted} of "${name}" ${why}.`, fix);
        }
        return {
          ...secret,
          versions: [...secret.versions, { ...vault.copyVersion(secret, version, number + 1), restoredFrom: wanted }],
        };
      }),
  }),

  'secret.update': operation({
    input: settingsInput.extend({
      name: nameSchema,
      value: valueSchema,
      /** The value is a new one, which comes into use together with the settings and never under the old ones. */
      newValue: z.boolean().default(false),
    }),
    run: ({ name, value, newValue, ...settings }, context) =>
      modify(name, context, (old) => {
        let next = applySettings(old, settings);
        if (next.source?.kind !== old.source?.kind)
          throw invalid('invalid_input', "A secret's kind cannot be changed.", 'Connect a new secret.');
        const current = context.core.vault.valueAt(old, currentVersion(old));
        const wider = widenings(old, next);
        const replaced = (): Secret => {
          requireLocalSource(next, context);
          const offered = checkOffered(next, value, context);
          refuseCompromised(next, offered, context);
          return withVersion(next, offered, context);
        };
        if (newValue) return wider.length > 0 ? barEarlier(replaced()) : replaced();
        // A stray space or blank line is named, or the right key would only be called another.
        if (value) checkOffered(old, value, context);
        if (!old.source) checkSlotValue(current, name, next);
        if (wider.length === 0) return next;

        requireLocalSource(next, context);
        const message = `This would widen "${name}" to ${wider.join(', ')}, which needs its current value again.`;
        if (!(value ?? new Plaintext('')).equals(current)) {
          if (!value) throw invalid('value_required', message, 'Give the value on standard input or at the prompt.');
          if (!old.source)
            throw invalid(
              'value_mismatch',
              `${message} The value given is another.`,
              'Give the current value, or rotate first.',
            );
          // Nobody can retype what a browser sign-in gave, so new material will do. Nothing of the old goes with it.
          next = replaced();
        }
        // Or one could rotate to a value of one's own, widen with that, and roll back to the real key.
        return barEarlier(next);
      }),
  }),

  'secret.disable': setDisabled(true),
  'secret.enable': setDisabled(false),

  'secret.remove': operation({
    input: named.extend({ dryRun: z.boolean().default(true) }),
    async run({ name, dryRun }, context) {
      const { versions, agents } = await context.change((state) => {
        const { versions } = find(state.secret, 'secret', name);
        const holders = [...state.agent.values()].filter(({ grants }) => grants.some(({ secret }) => secret === name));
        const revoked = holders.map((agent): Change => ({ kind: 'agent', put: withoutGrant(agent, name) }));
        const changes: Change[] = dryRun ? [] : [{ kind: 'secret', remove: name }, ...revoked];
        return { target: name, changes, versions: versions.length, agents: holders.map((agent) => agent.name).sort() };
      });
      if (!dryRun) await context.core.audit.forgetUsage(name);
      return { name, dryRun, versions, agents };
    },
  }),

  'secret.show': operation({ input: named, run: ({ name }, { core }) => viewSecret(core, name) }),

  'secret.list': operation({
    input: noInput,
    run: async (_, { core }) => ({ secrets: await viewSecrets(core) }),
  }),
};
