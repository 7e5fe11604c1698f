import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError } from 'commander';
import type { InputOf } from '../../admin/perform.ts';
import type { AuditRecord } from '../../audit/record.ts';
import { auditDetails, auditRow, auditTable } from '../audit-view.ts';
import { type Cli, type CommandSet, examples, positiveInteger } from '../command.ts';
import { columns } from '../output.ts';

type Filter = Pick<InputOf<'audit.list'>, 'agent' | 'host' | 'outcome' | 'since'>;

const PAGE = 1000;
const POLL_MS = 300;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** A time with no zone is UTC, like the times that are shown. */
function moment(text: string): string {
  const [, count, unit = ''] = /^(\d{1,5}) ?([smhdw])$/.exec(text) ?? [];
  if (count) return new Date(Math.max(0, Date.now() - Number(count) * (UNIT_MS[unit] as number))).toISOString();
  const [, date, time = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const parsed = new Date(`${date}T${time}${zone}`);
  if (date && !Number.isNaN(parsed.getTime())) return parsed.toISOString();
  throw new InvalidArgumentError('Write an age such as 15m, 2h or 7d, or a time such as 2027-01-31T09:00Z.');
}

const withFilters = (command: Command): Command =>
  command
    .option('--agent <name>', "only this agent's requests")
    .option('--host <host[:port]>', 'only requests to this host')
    .option('--outcome <outcome>', 'forwarded, tunneled, refused, failed, aborted, changed or interrupted');

export const auditCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const group = program
    .command('audit')
    .description('what agents called, and what operators changed')
    .addHelpText(
      ...examples(
        'standin audit list --agent bot --since 1h',
        'standin audit show req_hq3k9x2m1c',
        'standin audit tail --outcome refused',
      ),
    );

  withFilters(group.command('list').description('list records, newest first'))
    .option('--since <time>', 'an age such as 2h, or an ISO 8601 time', moment)
    .option('--limit <n>', 'how many', positiveInteger, 50)
    .addHelpText(
      ...examples(
        'standin audit list --agent bot --since 1h',
        'standin audit list --outcome refused --limit 500 --json',
      ),
    )
    .action(async ({ limit, ...filter }: Filter & { limit: number }) => {
      const records: AuditRecord[] = [];
      for (let more = true; more && records.length < limit; ) {
        const page = await call('audit.list', {
          ...filter,
          before: records.at(-1)?.id,
          limit: Math.min(PAGE, limit - records.length),
        });
        records.push(...page.records);
        more = page.records.length === PAGE;
      }
      output.result({ records }, () => auditTable(records));
    });

  group
    .command('show <request-id>')
    .description('show one record: who refused it, if anyone, and why')
    .addHelpText(...examples('standin audit show req_hq3k9x2m1c'))
    .action(async (id: string) => output.result(await call('audit.show', { id }), auditDetails));

  withFilters(group.command('tail').description('print the last records, then each new one as it ends'))
    .addHelpText(...examples('standin audit tail --agent bot'))
    .action((filter: Filter) => tail(filter, cli));
};

async function tail({ outcome, ...filter }: Filter, { output, call }: Cli): Promise<never> {
  /** Calls that had not ended when they were first seen. They take turns at being asked about. */
  const unfinished = new Set<string>();
  const show = (records: readonly AuditRecord[]): void => {
    for (const record of records) {
      unfinished.delete(record.id);
      if (record.outcome === 'in_flight') unfinished.add(record.id);
      else if (!outcome || record.outcome === outcome) output.result(record, () => columns([auditRow(record)]));
    }
  };
  await call('audit.list', { outcome, limit: 1 }); // Checks the flag.
  let { records } = await call('audit.list', { ...filter, limit: 10 });
  records.reverse();
  for (let after = 'req_0'; ; ) {
    show(records);
    after = records.at(-1)?.id ?? after;
    if (records.length < PAGE) await sleep(POLL_MS);
    if (unfinished.size > 0)
      show((await call('audit.list', { ids: [...unfinished].slice(0, PAGE), limit: PAGE })).records.reverse());
    ({ records } = await call('audit.list', { ...filter, after, limit: PAGE }));
  }
}
