import * as z from 'zod';
import { nameSchema, type Policy } from '../../policy/schema.ts';
import { explain } from '../../policy-tools/explain.ts';
import { readPolicy, writePolicy } from '../../policy-tools/policy-text.ts';
import { type Pair, replay } from '../../policy-tools/replay.ts';
import { suggest } from '../../policy-tools/suggest.ts';
import { DEFAULT_LIMITS } from '../../proxy/limits.ts';
import { Snapshot } from '../../proxy/snapshot.ts';
import { toBytes } from '../../redact/plaintext.ts';
import type { Agent } from '../../vault/model.ts';
import { byName, type Context, find, operation } from '../operation.ts';
import { chosenAgent } from './agents.ts';
import { policyOrTextSchema } from './policies.ts';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

const sinceSchema = z.iso
  .datetime()
  .transform(Date.parse)
  .default(() => Date.now() - WEEK_MS);

/** As a client would send it: https unless it says otherwise, with no fragment, and escaped where it has to be. */
const urlSchema = z
  .string()
  .trim()
  .max(64 * 1024)
  .transform((text) => {
    const [, scheme = 'https', authority = '', rest = ''] = /^(?:(\w+):\/\/)?([^/?#]*)([^#]*)/.exec(text) ?? [];
    const web = scheme.replace(/^ws/i, 'http');
    const host = /^[!-~]*$/.test(authority) ? authority : URL.parse(`${web}://${authority}`)?.host;
    const escaped = toBytes(rest).replace(/[^!-~]/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex')}`);
    return `${web}://${host ?? authority}${escaped}`;
  })
  .pipe(z.string().regex(/^https?:/i, 'give an http or https URL'));

const headerSchema = z.tuple([z.string().regex(TOKEN, 'not a header name'), z.string().trim()]);

const snapshotOf = ({ core }: Context): Snapshot => new Snapshot(core.vault, core.keeper);

/** The vault as it would be with the draft applied. Nothing is stored. */
function snapshotWith(draft: Policy, { core: { vault, keeper } }: Context): Snapshot {
  return new Snapshot(vault, keeper, { ...vault.state, policy: new Map(vault.state.policy).set(draft.name, draft) });
}

const under = (draft: Policy, agent: Agent): Agent => ({ ...agent, policy: draft.name });

export const POLICY_TOOL_OPERATIONS = {
  'policy.explain': operation({
    input: z.strictObject({
      agent: nameSchema.optional(),
      method: z.string().regex(TOKEN, 'not an HTTP method').toUpperCase().default('GET'),
      url: urlSchema,
      headers: z.array(headerSchema).max(1000).default([]),
      body: z.string().default(''),
      draft: policyOrTextSchema.optional(),
    }),
    async run({ agent: name, method, url, headers, body, draft: given }, context) {
      const { core, serving } = context;
      const draft = given === undefined ? undefined : await readPolicy(given);
      const stored = chosenAgent(core.vault.state, name);
      const agent = draft ? under(draft, stored) : stored;
      const explanation = explain(
        agent,
        { method, url, headers: headers.flat().map(toBytes), body: toBytes(body) },
        {
          snapshot: draft ? snapshotWith(draft, context) : snapshotOf(context),
          known: core.redactor.known,
          bufferedBodyBytes: (serving?.limits ?? DEFAULT_LIMITS).bufferedBodyBytes,
        },
      );
      return { agent: agent.name, policy: agent.policy, method, url, ...explanation };
    },
  }),

  'policy.replay': operation({
    input: z.strictObject({ draft: policyOrTextSchema, agent: nameSchema.optional(), since: sinceSchema }),
    async run({ draft: given, agent, since }, context) {
      const { vault, audit } = context.core;
      const draft = await readPolicy(given);
      const all = byName(vault.state.agent.values());
      const users = all.filter(({ policy }) => policy === draft.name);
      const agents = agent ? [find(vault.state.agent, 'agent', agent)] : users.length > 0 ? users : all;
      const pairs = new Map(agents.map((own): [string, Pair] => [own.name, [own, under(draft, own)]]));
      const window = { agent: agents.length === 1 ? agents[0]?.name : undefined, since };
      const result = await replay(audit, window, pairs, [snapshotOf(context), snapshotWith(draft, context)]);
      return { policy: draft.name, agents: [...pairs.keys()], ...result };
    },
  }),

  'policy.suggest': operation({
    input: z.strictObject({ agent: nameSchema.optional(), name: nameSchema.optional(), since: sinceSchema }),
    async run({ agent: chosen, name, since }, context) {
      const { vault, audit } = context.core;
      const agent = chosenAgent(vault.state, chosen);
      const named = name ?? `${agent.name.slice(0, 58)}-least`;
      const suggestion = await suggest(audit, since, agent, snapshotOf(context), named);
      return { agent: agent.name, ...suggestion, yaml: await writePolicy(suggestion.policy) };
    },
  }),
};
