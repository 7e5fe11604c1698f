import { Option } from 'commander';
import { type CommandSet, examples, repeatable } from '../command.ts';
import type { AdoptFlags } from '../packages/adopt.ts';
import type { LintFlags } from '../packages/lint.ts';
import type { ScanFlags } from '../packages/scan.ts';

export const packageCommands: CommandSet = (program, cli) => {
  program
    .command('scan <path>')
    .description('list the credentials that an agent package needs: a folder, a zip or one config file')
    .option('--agent <name>', 'show which of them this agent is granted')
    .option('--check', 'with --agent: fail if it lacks one that is required')
    .option('--table', "print a service table for the package's README")
    .addHelpText(
      ...examples(
        'standin scan ./sdr',
        'standin scan pack.zip --agent bot --check',
        'standin scan . --table >> README.md',
      ),
    )
    .action(async (path: string, flags: ScanFlags) => (await import('../packages/scan.ts')).scan(path, flags, cli));

  program
    .command('lint <path>')
    .description('find keys in an agent package before it is shared')
    .option('--strict', "treat warnings as errors, as NanoClaw's registry does")
    .addOption(new Option('--format <format>', 'how to write the findings').choices(['text', 'sarif']).default('text'))
    .addHelpText(...examples('standin lint . --strict', 'standin lint . --format sarif > standin.sarif'))
    .action(async (path: string, flags: LintFlags) => (await import('../packages/lint.ts')).lint(path, flags, cli));

  program
    .command('adopt <path>')
    .description('move the real keys in a config into the vault, and write placeholders in their place')
    .option('--agent <name>', 'grant them to this agent, which is created if it is new; repeatable', repeatable)
    .option('--allow-private', 'hosts that are not in the catalog may be private or loopback addresses')
    .option('--upstream-ca <file>', 'also trust this CA for hosts that are not in the catalog')
    .option('--no-dry-run', 'do it, instead of showing what would be done')
    .addHelpText(...examples('standin adopt .env', 'standin adopt ~/.picoclaw/config.json --agent pico --no-dry-run'))
    .action(async (path: string, flags: AdoptFlags) => (await import('../packages/adopt.ts')).adopt(path, flags, cli));
};
