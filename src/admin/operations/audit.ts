import * as z from 'zod';
import type { PrunePlan } from '../../audit/prune.ts';
import { formatId, OUTCOMES, parseId } from '../../audit/record.ts';
import {
  DAY_MS,
  limitsOf,
  RETENTION_SETTING,
  type Retention,
  retentionOf,
  retentionSchema,
} from '../../audit/retention.ts';
import { prune } from '../../audit/upkeep.ts';
import { invalid, StandinError } from '../../errors.ts';
import { hostPattern } from '../../policy/hosts.ts';
import { hostSchema, nameSchema } from '../../policy/schema.ts';
import type { Redactor } from '../../redact/redactor.ts';
import type { State } from '../../vault/model.ts';
import { operation } from '../operation.ts';

const MAX_PAGE = 1000;
const EXPORT_PAGE = 2000;

const idSchema = z.string().transform(parseId).pipe(z.number('a request id looks like req_1a2b3c'));
const timeSchema = z.iso.datetime({ offset: true }).transform(Date.parse);

const filterSchema = z.strictObject({
  agent: nameSchema.optional(),
  host: hostSchema.refine((host) => !host.includes('*'), 'give an exact host').optional(),
  secret: nameSchema.optional(),
  version: z.int().min(1).optional(),
  outcome: z.enum([...OUTCOMES, 'in_flight']).optional(),
  code: z.string().max(100).optional(),
  kind: z.enum(['request', 'admin', 'summary']).optional(),
  flag: z.enum(['echoed', 'leaked']).optional(),
  since: timeSchema.optional(),
  until: timeSchema.optional(),
  before: idSchema.optional(),
  after: idSchema.optional(),
});

const cursorSchema = z.discriminatedUnion('stage', [
  z.strictObject({
    stage: z.literal('links'),
    lane: z.string(),
    after: z.int(),
    previous: z.string(),
    suspect: z.boolean(),
  }),
  z.strictObject({ stage: z.literal('strays'), after: z.int() }),
]);

function checkRange({ since, until }: { since?: number | undefined; until?: number | undefined }): void {
  if (since !== undefined && until !== undefined && since > until)
    throw invalid('invalid_input', 'The range ends before it begins.', 'Give an earlier "since" than "until".');
}

function toFilter<Given extends z.output<typeof filterSchema>>({ host, ...filter }: Given) {
  checkRange(filter);
  if (filter.version !== undefined && filter.secret === undefined)
    throw invalid('invalid_input', 'A version needs the name of its secret.', 'Give the secret too.');
  const place = host === undefined ? undefined : hostPattern(host);
  return { ...filter, host: place?.host, port: place?.port as number | undefined };
}

/**
 * A key may have been vaulted after a record of it was written. Masking a page whole is quick, but could cut through
 * its syntax, so that only tells whether there is anything to mask.
 */
function maskLines(lines: string, redactor: Redactor): string {
  if (redactor.mask(lines) === lines) return lines;
  return lines.replace(/[^\n]+/g, (line) => redactor.stringify(JSON.parse(line)));
}

const recordsIn = ({ cuts }: PrunePlan): number => cuts.reduce((sum, { records }) => sum + records, 0);

export const AUDIT_OPERATIONS = {
  'audit.list': operation({
    input: filterSchema.extend({
      ids: z.array(idSchema).min(1).max(MAX_PAGE).optional(),
      limit: z.int().min(1).max(MAX_PAGE).default(50),
    }),
    run: async (filter, { core }) => ({ records: await core.audit.list(toFilter(filter)) }),
  }),

  'audit.show': operation({
    input: z.strictObject({ id: idSchema }),
    async run({ id }, { core }) {
      const [record] = await core.audit.list({ ids: [id], limit: 1 });
      if (record) return record;
      const fix = 'A refusal in a flood is only counted. See: standin audit list --outcome refused';
      throw new StandinError(404, 'record_not_found', 'There is no audit record with that id.', fix);
    },
  }),

  'audit.summary': operation({
    input: filterSchema
      .pick({ agent: true, secret: true, since: true, until: true })
      .extend({ top: z.int().min(1).max(MAX_PAGE).default(20) }),
    async run({ until = Date.now() + 1, since = until - DAY_MS, ...filter }, { core }) {
      checkRange({ since, until });
      await core.audit.settle();
      const summary = await core.audit.ask((store) => store.summary({ ...filter, since, until }));
      // Nothing is left to do about a scrubbed echo of a secret that is gone, as the one that `doctor` makes is.
      const echoed = summary.attention.echoed.filter(({ secret }) => core.vault.state.secret.has(secret));
      return { ...summary, attention: { ...summary.attention, echoed } };
    },
  }),

  /** One page as JSON Lines, oldest first. `next` is added to the input to get the following one. */
  'audit.export': operation({
    input: filterSchema,
    verbatim: true,
    async run(given, { core: { audit, redactor } }) {
      const { after = 0, ...filter } = toFilter(given);
      // The end is fixed by the first page, or an export from a busy server would never reach it.
      const before = filter.before ?? (parseId((await audit.list({ limit: 1 }))[0]?.id ?? '') ?? 0) + 1;
      const { lines, cursor } = await audit.ask((store) =>
        store.page({ ...filter, after, before, limit: EXPORT_PAGE }),
      );
      const next = cursor === null ? null : { after: formatId(cursor), before: formatId(before) };
      return { lines: maskLines(lines, redactor), next };
    },
  }),

  /** The records that have ended since `cursor`, as JSON Lines. With no cursor it gives only that of the present. */
  'audit.feed': operation({
    input: z.strictObject({ cursor: z.int().min(0).optional() }),
    verbatim: true,
    async run({ cursor: after }, { core: { audit, redactor } }) {
      const { lines, cursor } = await audit.ask((store) => store.feed({ after, limit: EXPORT_PAGE }));
      return { lines: maskLines(lines, redactor), cursor: cursor as number };
    },
  }),

  /** One step. The trail is whole if no step has a finding by the time `next` is null. */
  'audit.verify': operation({
    input: z.strictObject({ cursor: cursorSchema.optional() }),
    async run({ cursor }, { core }) {
      if (!cursor) await core.audit.settle();
      return core.audit.ask((store) => store.verify(cursor));
    },
  }),

  /** Applies the retention now. `before` takes the place of its age. */
  'audit.prune': operation({
    input: z.strictObject({ before: timeSchema.optional(), dryRun: z.boolean().default(true) }),
    async run({ before, dryRun }, { core: { audit, vault }, actor }) {
      const limits = limitsOf(retentionOf(vault.state));
      await audit.settle();
      // A time in the future would take the record of this very prune for an old one.
      const cutoff = Math.min(before ?? limits.before, Date.now());
      const plan = await audit.ask((store) => store.planPrune({ ...limits, before: cutoff }));
      if (!dryRun) await prune(audit, actor, plan);
      const lanes = plan.cuts.map(({ to, ...cut }) => ({ ...cut, upTo: new Date(to.time).toISOString() }));
      return { dryRun, before: new Date(cutoff).toISOString(), records: recordsIn(plan), lanes };
    },
  }),

  /** Shows the retention, and changes the limits that are given. A change that deletes records needs `dryRun: false`. */
  'audit.retention': operation({
    input: retentionSchema.partial().extend({ dryRun: z.boolean().default(true) }),
    async run({ dryRun, ...given }, { core: { audit, vault }, change }) {
      const changed = Object.entries(given).filter(([, value]) => value !== undefined);
      const wanted = (state: State): Retention => ({ ...retentionOf(state), ...Object.fromEntries(changed) });
      const dueUnder = async (retention: Retention): Promise<number> =>
        recordsIn(await audit.ask((store) => store.planPrune(limitsOf(retention))));
      await audit.settle();
      const loss = Math.max(0, (await dueUnder(wanted(vault.state))) - (await dueUnder(retentionOf(vault.state))));
      const wouldDelete = dryRun && changed.length > 0 ? loss : 0;
      if (changed.length > 0 && wouldDelete === 0) {
        await change((state) => ({
          target: changed.map((pair) => pair.join(' ')).join(', '),
          changes: [{ kind: 'setting', put: { name: RETENTION_SETTING, value: wanted(state) } }],
        }));
      }
      const { counts: _, ...held } = await audit.ask((store) => store.figures());
      return { ...retentionOf(vault.state), held, wouldDelete };
    },
  }),
};
