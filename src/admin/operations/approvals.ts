import * as z from 'zod';
import type { Approval, Standing } from '../../approvals/approval.ts';
import {
  deliver,
  learnKey,
  noticeOf,
  originOf,
  sealWebhook,
  storedWebhook,
  WEBHOOK_SETTING,
  type Webhook,
} from '../../approvals/webhook.ts';
import { endChange } from '../../audit/admin-change.ts';
import { ownUrlSchema } from '../../credentials/guarded-fetch.ts';
import { messageOf, StandinError } from '../../errors.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { type Context, noInput, operation } from '../operation.ts';
import { readCa } from '../secret-checks.ts';

const MAX_WAIT_SECONDS = 30;
const UNKNOWN: Standing = { state: 'unknown' };

const idSchema = z.string().min(1).max(128);

const keySchema = z
  .string()
  .trim()
  .transform((key) => key.replace(/^whsec_/, ''))
  .refine(
    (key) => key.length >= 32 && key.length <= 1024 && z.base64().safeParse(key).success,
    'a signing key is at least 24 bytes in base64, with or without whsec_ before it; make one with: openssl rand -base64 32',
  );

function pendingIn(standing: Standing): Approval {
  const fix = 'See those that wait with: standin approval list';
  switch (standing.state) {
    case 'pending':
      return standing.approval;
    case 'unknown':
      throw new StandinError(404, 'approval_not_found', 'There is no approval with that id.', fix);
    case 'expired':
      throw new StandinError(410, 'approval_expired', 'Nobody decided in time, so the request was refused.', fix);
    case 'withdrawn':
      throw new StandinError(
        410,
        'approval_expired',
        'The request ended before anyone decided, and was not sent.',
        fix,
      );
    default:
      throw new StandinError(409, 'approval_decided', `It was ${standing.state} already, by ${standing.by}.`, fix);
  }
}

/** Requests are held in a server, so with none running, none waits. */
const findPending = async (id: string, { serving }: Context): Promise<Approval> =>
  pendingIn((await serving?.proxy.approvals.find(id)) ?? UNKNOWN);

/** On record before it takes effect, like any admin change. */
async function settle(id: string, state: 'approved' | 'denied', reason: string | undefined, context: Context) {
  const { core, serving, actor } = context;
  const { agent, method, url, requestId } = await findPending(id, context);
  const record = await core.record({
    kind: 'admin',
    actor,
    action: state === 'approved' ? 'approval.approve' : 'approval.deny',
    approval: id,
    target: `${id} for ${requestId}: ${agent} ${method} ${url}`,
  });
  try {
    pendingIn((await serving?.proxy.approvals.end(id, { state, by: actor, reason })) ?? UNKNOWN);
  } catch (error) {
    endChange(core.audit, record, messageOf(error));
    throw error;
  }
  endChange(core.audit, record);
  return { id, state, by: actor, requestId, agent, method, url };
}

const describe = (webhook: Webhook | undefined) => ({
  webhook: webhook ? { origin: originOf(webhook), allowPrivate: webhook.allowPrivate } : null,
});

function requireWebhook({ core }: Context): Webhook {
  const webhook = storedWebhook(core.vault, core.redactor);
  if (webhook) return webhook;
  throw new StandinError(404, 'webhook_not_found', 'No webhook is set.', 'standin approval webhook set URL');
}

export const APPROVAL_OPERATIONS = {
  'approval.list': operation({
    input: z.strictObject({
      waitSeconds: z.number().min(0).max(MAX_WAIT_SECONDS).default(0),
      exclude: z.array(idSchema).max(10_000).default([]),
    }),
    run: async ({ waitSeconds, exclude }, { serving }) => ({
      approvals: (await serving?.proxy.approvals.pending(new Set(exclude), waitSeconds * 1000)) ?? [],
    }),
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

  'approval.show': operation({
    input: z.strictObject({ id: idSchema }),
    run: ({ id }, context) => findPending(id, context),
  }),

  'approval.approve': operation({
    input: z.strictObject({ id: idSchema }),
    run: ({ id }, context) => settle(id, 'approved', undefined, context),
  }),

  'approval.deny': operation({
    input: z.strictObject({ id: idSchema, reason: z.string().max(1024).optional() }),
    run: ({ id, reason }, context) => settle(id, 'denied', reason, context),
  }),

  'approval.webhook.set': operation({
    input: z.strictObject({
      url: ownUrlSchema,
      key: keySchema,
      allowPrivate: z.boolean().default(false),
      upstreamCa: z.string().optional(),
    }),
    async run({ url, key, allowPrivate, upstreamCa }, context) {
      const { vault, redactor } = context.core;
      const terms = { allowPrivate, upstreamCa: upstreamCa === undefined ? undefined : readCa(upstreamCa) };
      const webhook = { ...terms, url: new Plaintext(new URL(url).href), key: new Plaintext(key) };
      learnKey(redactor, webhook.key);
      await context.change(() => ({
        target: originOf(webhook),
        changes: [{ kind: 'setting', put: sealWebhook(vault, webhook) }],
      }));
      return describe(webhook);
    },
  }),

  'approval.webhook.show': operation({
    input: noInput,
    run: (_, { core }) => describe(storedWebhook(core.vault, core.redactor)),
  }),

  'approval.webhook.test': operation({
    input: noInput,
    async run(_, context) {
      const { core } = context;
      const webhook = requireWebhook(context);
      const failure = await deliver(webhook, noticeOf('approval.test', {}, core.redactor), core.dialer());
      if (failure === undefined) return describe(webhook);
      throw new StandinError(
        502,
        'webhook_failed',
        `The notice did not reach ${originOf(webhook)}: ${failure}`,
        'Check the receiver. One at a private address needs: standin approval webhook set URL --allow-private',
      );
    },
  }),

  'approval.webhook.remove': operation({
    input: noInput,
    async run(_, context) {
      await context.change(() => ({
        target: originOf(requireWebhook(context)),
        changes: [{ kind: 'setting', remove: WEBHOOK_SETTING }],
      }));
      return describe(undefined);
    },
  }),
};
