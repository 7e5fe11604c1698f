import { z } from 'zod';
import { ownUrlSchema } from '../../credentials/guarded-fetch.ts';
import { StandinError } from '../../errors.ts';
import { nameSchema } from '../../policy/schema.ts';
import { readPolicy, writePolicy } from '../../policy-tools/policy-text.ts';
import { find, operation } from '../operation.ts';
import { dashboardUrlOf, URL_SETTING } from '../own-origin.ts';
import { addPass, livePasses, storePasses } from '../sessions.ts';
import { allPolicies } from './policies.ts';

const nothing = z.strictObject({});

const originSchema = ownUrlSchema
  .refine((text) => URL.parse(text)?.href === `${URL.parse(text)?.origin}/`, 'must have no path or query')
  .transform((text) => new URL(text).origin);

export const DASHBOARD_OPERATIONS = {
  /** The code goes in the link's fragment, which a browser sends to no server or log. */
  'dashboard.link': operation({
    input: nothing,
    verbatim: true,
    async run(_, { core, serving, admin, change }) {
      if (!serving || !admin)
        throw new StandinError(503, 'not_running', 'Standin is not running.', 'Start it with: standin serve');
      const { token, expiresAt } = await change((state) => addPass(livePasses(state), 'link', admin.digest));
      return { code: token, expiresAt, adminUrl: serving.adminUrl, dashboardUrl: dashboardUrlOf(core.vault.state) };
    },
  }),

  /** Links lead there from now on. So no token may set it, or its holder would collect sessions after losing it. */
  'dashboard.set-url': operation({
    input: z.strictObject({ url: originSchema.nullable() }),
    async run({ url }, { actor, change }) {
      if (actor !== 'local') {
        const message = "The dashboard's address is set on the machine that holds the vault.";
        throw new StandinError(403, 'local_only', message, 'Run the command there, without STANDIN_URL.');
      }
      await change(() => ({
        target: url ?? 'none',
        changes: [
          url ? { kind: 'setting', put: { name: URL_SETTING, value: url } } : { kind: 'setting', remove: URL_SETTING },
        ],
      }));
      return { url };
    },
  }),

  'dashboard.end-sessions': operation({
    input: nothing,
    async run(_, { change }) {
      const { ended } = await change((state) => {
        const ended = livePasses(state).length;
        return { ended, target: `${ended} links and sessions`, changes: ended > 0 ? storePasses([]) : [] };
      });
      return { ended };
    },
  }),

  /** For asking each second: how many wait, with the previews of only the oldest. */
  'approval.queue': operation({
    input: z.strictObject({ previews: z.int().min(0).max(100).default(0) }),
    async run({ previews }, { serving }) {
      const all = (await serving?.proxy.approvals.pending(new Set(), 0)) ?? [];
      return {
        waiting: all.length,
        agents: [...new Set(all.map(({ agent }) => agent))],
        oldest: all.slice(0, previews),
      };
    },
  }),

  /** A policy as YAML. If `masked`, applying the text would turn a part of a rule into wildcards. */
  'policy.text': operation({
    input: z.strictObject({ name: nameSchema }),
    async run({ name }, { core }) {
      const text = await writePolicy(find(allPolicies(core.vault.state), 'policy', name));
      return { text, masked: core.redactor.mask(text) !== text };
    },
  }),

  /** Reads a draft as `policy.apply` would, and stores nothing. */
  'policy.check': operation({
    input: z.strictObject({ draft: z.string() }),
    run: async ({ draft }) => ({ name: (await readPolicy(draft)).name }),
  }),
};
