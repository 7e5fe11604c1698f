import * as z from 'zod';
import { ownUrlSchema } from '../../credentials/guarded-fetch.ts';
import { StandinError } from '../../errors.ts';
import { noInput, operation, requireLocal } from '../operation.ts';
import { dashboardUrlOf, URL_SETTING } from '../own-origin.ts';
import { addPass, livePasses, storePasses } from '../sessions.ts';

const originSchema = ownUrlSchema
  .refine((text) => URL.parse(text)?.href === `${URL.parse(text)?.origin}/`, 'must have no path or query')
  .transform((text) => new URL(text).origin);

export const DASHBOARD_OPERATIONS = {
  /** The code goes in the link's fragment, which a browser sends to no server or log. */
  'dashboard.link': operation({
    input: noInput,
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
    async run({ url }, context) {
      requireLocal(context, "The dashboard's address is set on the machine that holds the vault.");
      await context.change(() => ({
        target: url ?? 'none',
        changes: [
          url ? { kind: 'setting', put: { name: URL_SETTING, value: url } } : { kind: 'setting', remove: URL_SETTING },
        ],
      }));
      return { url };
    },
  }),

  'dashboard.end-sessions': operation({
    input: noInput,
    async run(_, { change }) {
      const { ended } = await change((state) => {
        const ended = livePasses(state).length;
        return { ended, target: `${ended} links and sessions`, changes: ended > 0 ? storePasses([]) : [] };
      });
      return { ended };
    },
  }),
};
