import * as z from 'zod';
import { StandinError } from '../../errors.ts';
import { nameSchema } from '../../policy/schema.ts';
import { caWarning, expiryOf } from '../../tls/expiry.ts';
import { newTokenSeed } from '../../vault/tokens.ts';
import { VERSION } from '../../version.ts';
import { byName, find, noInput, operation, type Serving } from '../operation.ts';
import { secretWarnings } from '../secret-health.ts';

const factsOf = ({ proxy: _, replica, ...facts }: Serving) => ({ ...facts, replica: replica?.standing() });

export const INSTALLATION_OPERATIONS = {
  status: operation({
    input: noInput,
    run: async (_, { core, serving }) => ({
      // First, since it may wait for a silent database, and the rest then tells of that too.
      secretWarnings: await secretWarnings(core),
      running: serving !== undefined,
      ...(serving && factsOf(serving)),
      version: VERSION,
      home: core.home.folder,
      masterKey: core.vault.keySource,
      secrets: core.vault.state.secret.size,
      agents: core.vault.state.agent.size,
      caExpires: expiryOf(core.caCertificate).toISOString(),
      warnings: [caWarning(core.caCertificate) ?? []].flat(),
    }),
  }),

  'ca.show': operation({ input: noInput, verbatim: true, run: (_, { core }) => ({ certificate: core.caCertificate }) }),

  /** Masks the start of a stream, in base64, and says how many bytes that was. The caller sends the rest again. */
  redact: operation({
    input: z.strictObject({ bytes: z.string(), finished: z.boolean() }),
    verbatim: true,
    run({ bytes, finished }, { core }) {
      const { masked, consumed } = core.redactor.maskPart(Buffer.from(bytes, 'base64').toString('latin1'), finished);
      return { bytes: Buffer.from(masked, 'latin1').toString('base64'), consumed };
    },
  }),

  /** Gives the token of this name, and makes it if there is none. */
  'admin.token': operation({
    input: z.strictObject({ name: nameSchema.default('admin'), readOnly: z.boolean().default(false) }),
    verbatim: true,
    async run({ name, readOnly }, context) {
      const { holder } = await context.change((state) => {
        const known = state.adminToken.get(name);
        if (known && readOnly && !known.readOnly)
          throw new StandinError(
            409,
            'token_exists',
            `Token "${name}" exists, and is not read-only.`,
            'Choose another name.',
          );
        const holder = known ?? { name, readOnly, tokenSeed: newTokenSeed(), createdAt: new Date().toISOString() };
        return {
          holder,
          target: readOnly ? `${name}, read-only` : name,
          changes: known ? [] : [{ kind: 'adminToken', put: holder }],
        };
      });
      return {
        name,
        readOnly: holder.readOnly ?? false,
        token: context.core.vault.tokenOf('admin', holder).token.reveal(),
      };
    },
  }),

  'admin.revoke': operation({
    input: z.strictObject({ name: nameSchema }),
    async run({ name }, context) {
      await context.change((state) => ({
        target: name,
        changes: [{ kind: 'adminToken', remove: find(state.adminToken, 'admin', name).name }],
      }));
      return { name };
    },
  }),

  'admin.list': operation({
    input: noInput,
    run: (_, { core }) => ({
      tokens: byName(core.vault.state.adminToken.values()).map(({ name, readOnly = false, createdAt }) => ({
        name,
        readOnly,
        createdAt,
      })),
    }),
  }),
};
