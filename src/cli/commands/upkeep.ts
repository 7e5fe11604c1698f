import type { Command } from 'commander';
import { invalid } from '../../errors.ts';
import { type CommandSet, examples } from '../command.ts';
import type { Finding } from '../doctor/finding.ts';
import { type Cell, columns } from '../output.ts';

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' } as const;

function report(checks: readonly Finding[]): string {
  return columns(
    checks.flatMap(({ name, status, detail, fix }): Cell[][] => [
      [{ text: status, style: STYLES[status] }, name, detail],
      ...(fix ? [['', '', `Fix: ${fix}`]] : []),
    ]),
  );
}

/** A wrong flag would otherwise show only as a service that restarts for ever. */
function checkServeFlags(program: Command, flags: string[]): void {
  const { operands, unknown } = program.commands.find((own) => own.name() === 'serve')?.parseOptions(flags) ?? {};
  if (operands?.length || unknown?.length)
    throw invalid('usage', 'What follows -- must be flags of `standin serve`.', 'See: standin serve --help');
}

export const upkeepCommands: CommandSet = (program, cli) => {
  const { output, env } = cli;

  program
    .command('doctor')
    .description('check the key store, the CA, the secrets, the ports, a real swap through the proxy, and confinement')
    .addHelpText(...examples('standin doctor'))
    .action(async () => {
      const checks = await (await import('../doctor/doctor.ts')).examine(cli);
      const failed = checks.filter(({ status }) => status === 'failed');
      if (failed.length === 0) return output.result({ checks }, () => report(checks));
      if (output.json) {
        const each = (part: 'detail' | 'fix'): string =>
          failed.map((check) => `${check.name}: ${check[part]}`).join(' ');
        throw invalid('checks_failed', each('detail'), each('fix'));
      }
      output.line(report(checks));
      process.exitCode = 1;
    });

  program
    .command('service')
    .description('keep the server running')
    .addHelpText(...examples('standin service install'))
    .command('install')
    .description('write a systemd user unit, or on macOS a launchd agent, that runs `standin serve`')
    .usage('[options] [-- <flags of serve>]')
    .argument('[flags...]', 'flags for `standin serve`')
    .option('--print', 'show the unit, and write nothing')
    .addHelpText(...examples('standin service install', 'standin service install -- --proxy 172.17.0.1:10255'))
    .action(async (flags: string[], { print }: { print?: true }) => {
      const { planUnit, writeUnit } = await import('../../launch/service.ts');
      const unit = planUnit(flags, env);
      checkServeFlags(program, flags);
      if (!print) writeUnit(unit, env);
      if (env.STANDIN_UPSTREAM_PROXY || env.HTTPS_PROXY || env.https_proxy)
        output.note("This shell's proxy settings are not in the unit. To chain through a proxy, see docs/deploy.md.");
      output.result(unit, ({ file, text, start }) =>
        print ? text.trimEnd() : `Wrote ${file}\nStart it with: ${start}`,
      );
    });
};
