import { type Command, Option } from 'commander';
import type { InputOf } from '../../admin/perform.ts';
import type { ExportFlags } from '../audit/export.ts';
import { listRecords, tailRecords } from '../audit/list.ts';
import { auditDetails, auditTable, pruneView, retentionView, summaryView } from '../audit/view.ts';
import { type CommandSet, examples, positiveInteger } from '../command.ts';
import { pastMoment } from '../moment.ts';

/** `--version` is the program's own flag, so a secret's version is given with its name. */
type Flags = Omit<InputOf<'audit.export'>, 'version'>;
type Filter = InputOf<'audit.export'>;

const withFilters = (command: Command): Command =>
  command
    .option('--agent <name>', "only this agent's requests")
    .option('--host <host[:port]>', 'only requests to this host')
    .option('--secret <name[@version]>', 'only requests that carried this secret, or this version of it')
    .option('--outcome <outcome>', 'forwarded, tunneled, answered, refused, failed, aborted, changed or interrupted')
    .option('--code <code>', 'only refusals and failures with this code')
    .option('--kind <kind>', 'request, admin or summary')
    .option('--flag <flag>', 'echoed (a key was scrubbed from the reply) or leaked (the agent held a key)');

const withRange = (command: Command): Command =>
  command
    .option('--since <time>', 'from this time: an age such as 2h, or ISO 8601', pastMoment)
    .option('--until <time>', 'up to this time', pastMoment);

function toFilter<Given extends Flags>(flags: Given): Given & Filter {
  const [, secret, version] = /^(.*)@v?(\d+)$/.exec(flags.secret ?? '') ?? [];
  return version ? { ...flags, secret, version: Number(version) } : flags;
}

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
        'standin audit summary --since 7d',
        'standin audit verify',
      ),
    );

  withRange(withFilters(group.command('list').description('list records, newest first')))
    .option('--before <request-id>', 'only records older than this one, for the next page')
    .option('--limit <n>', 'how many', positiveInteger, 50)
    .addHelpText(
      ...examples(
        'standin audit list --agent bot --since 1h',
        'standin audit list --outcome refused --limit 500 --json',
      ),
    )
    .action(async ({ limit, ...flags }: Flags & { limit: number }) => {
      const records = await listRecords(toFilter(flags), limit, cli);
      output.result({ records }, () => auditTable(records));
    });

  group
    .command('show <request-id>')
    .description('show one record: who refused it, if anyone, and why')
    .addHelpText(...examples('standin audit show req_hq3k9x2m1c'))
    .action(async (id: string) => output.result(await call('audit.show', { id }), auditDetails));

  withFilters(group.command('tail').description('print the last records, then each new one as it ends'))
    .addHelpText(...examples('standin audit tail --agent bot'))
    .action((flags: Flags) => tailRecords(toFilter(flags), cli));

  withRange(group.command('summary').description('totals by agent, host, secret and time (default: the last day)'))
    .option('--agent <name>', "only this agent's requests")
    .option('--secret <name>', 'only requests that carried this secret')
    .option('--top <n>', 'how many rows each table may have', positiveInteger, 20)
    .addHelpText(...examples('standin audit summary', 'standin audit summary --agent bot --since 7d'))
    .action(async (flags: InputOf<'audit.summary'>) => output.result(await call('audit.summary', flags), summaryView));

  withRange(withFilters(group.command('export').description('write records as JSON Lines or CSV, oldest first')))
    .addOption(new Option('--format <format>', 'what to write').choices(['jsonl', 'csv']).default('jsonl'))
    .option('--output <file>', 'a new file, in place of standard output')
    .addHelpText(...examples('standin audit export --since 30d --format csv --output audit.csv'))
    .action(async (flags: ExportFlags) => (await import('../audit/export.ts')).exportRecords(toFilter(flags), cli));

  group
    .command('ship')
    .description('print each record as a JSON line when it ends, for a log shipper')
    .option('--cursor-file <file>', 'go on from the place kept in this file; a new file starts at the oldest record')
    .addHelpText(...examples('standin audit ship --cursor-file audit.cursor >> audit.jsonl'))
    .action(async (flags: { cursorFile?: string }) =>
      (await import('../audit/ship.ts')).shipRecords(flags.cursorFile, cli),
    );

  group
    .command('verify')
    .description('check that no record was edited, removed, reordered or inserted')
    .addHelpText(...examples('standin audit verify'))
    .action(async () => (await import('../audit/verify.ts')).verifyTrail(cli));

  group
    .command('retention')
    .description('show how long records are kept, or change it')
    .option('--max-age-days <n>', 'how old a record may get', positiveInteger)
    .option('--max-megabytes <n>', 'the room for all but refusals', positiveInteger)
    .option('--max-refusal-megabytes <n>', 'the room for refusals', positiveInteger)
    .option('--no-dry-run', 'make the change even if records are then deleted')
    .addHelpText(...examples('standin audit retention', 'standin audit retention --max-age-days 365'))
    .action(async (flags: InputOf<'audit.retention'>) =>
      output.result(await call('audit.retention', flags), retentionView),
    );

  group
    .command('prune')
    .description('delete the records that are past their retention; shows them, unless --no-dry-run is given')
    .option('--before <time>', 'delete what is older than this: an age such as 30d, or ISO 8601', pastMoment)
    .option('--no-dry-run', 'really delete')
    .addHelpText(...examples('standin audit prune --before 30d', 'standin audit prune --before 30d --no-dry-run'))
    .action(async (flags: InputOf<'audit.prune'>) => output.result(await call('audit.prune', flags), pruneView));
};
