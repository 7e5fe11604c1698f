import { Command, CommanderError } from 'commander';
import { callAdmin } from '../admin/client.ts';
import { codeOf, invalid, toProblem } from '../errors.ts';
import { closeSideDoors } from '../side-doors.ts';
import { VERSION } from '../version.ts';
import { type Cli, examples } from './command.ts';
import { agentCommands } from './commands/agent.ts';
import { approvalCommands } from './commands/approval.ts';
import { auditCommands } from './commands/audit.ts';
import { backupCommands } from './commands/backup.ts';
import { caCommands } from './commands/ca.ts';
import { catalogCommands } from './commands/catalog.ts';
import { connectCommands } from './commands/connect.ts';
import { dashboardCommands } from './commands/dashboard.ts';
import { envCommands } from './commands/env.ts';
import { installationCommands } from './commands/installation.ts';
import { keyCommands } from './commands/key.ts';
import { onecliCommands } from './commands/onecli.ts';
import { packageCommands } from './commands/packages.ts';
import { policyCommands } from './commands/policy.ts';
import { redactCommands } from './commands/redact.ts';
import { runCommands } from './commands/run.ts';
import { secretCommands } from './commands/secret.ts';
import { serveCommands } from './commands/serve.ts';
import { upkeepCommands } from './commands/upkeep.ts';
import { Output, printable } from './output.ts';

const args = process.argv.slice(2);
const ownArgs = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
const output = new Output(ownArgs.includes('--json'));
const cli: Cli = { output, env: process.env, call: (name, input) => callAdmin(process.env, name, input) };

closeSideDoors({
  crash(error) {
    output.fail({ ...toProblem(error), status: 500 });
    output.note(error.stack ?? '');
  },
  warning: (text) => process.stderr.write(`${printable(output.redactor.mask(text))}\n`),
});
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
process.stderr.on('error', () => {});

let help = '';
const program = new Command('standin')
  .description('A credential vault and HTTPS egress proxy for AI agents. Agents hold only the word "placeholder".')
  .version(VERSION)
  .option('--json', 'print one JSON envelope')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ writeOut: (text) => (help += text), writeErr: (text) => (help += text), outputError: () => {} })
  .exitOverride()
  .addHelpText(
    ...examples(
      'standin demo                          see it work, with no set-up',
      'standin serve                         start the proxy',
      'standin connect github --agent bot    store a key, and grant it',
      'standin run --agent bot -- claude     run a command that can reach only the proxy',
      'eval "$(standin env --agent bot)"     send this shell through the proxy',
    ),
  );

for (const register of [
  serveCommands,
  dashboardCommands,
  connectCommands,
  secretCommands,
  catalogCommands,
  agentCommands,
  runCommands,
  envCommands,
  caCommands,
  policyCommands,
  approvalCommands,
  auditCommands,
  packageCommands,
  redactCommands,
  backupCommands,
  keyCommands,
  installationCommands,
  upkeepCommands,
  onecliCommands,
]) {
  register(program, cli);
}
nameCommands(program, []);

// With nothing left to wait for, Node would end an unfinished command as a success.
const reportUnfinished = (): void => report(new Error('The command stopped before it had finished.'));
process.once('beforeExit', reportUnfinished);
program
  .parseAsync(args, { from: 'user' })
  .catch(report)
  .finally(() => process.off('beforeExit', reportUnfinished));

function report(error: unknown): void {
  if (!(error instanceof CommanderError)) process.exitCode = output.fail(toProblem(error));
  else if (error.exitCode === 0) output.result({ text: help.trimEnd() }, ({ text }) => text);
  else {
    if (help) output.note(help);
    // These messages quote what was typed, which may be a key that this process cannot recognise.
    const message = help
      ? 'A command is missing.'
      : error.message
          .replace(/^error: /, '')
          .replace(/(unknown option '[^=']*)=.*'/s, "$1'")
          .replace(/ (argument|value) '.*'( from env '\w+')? is invalid/s, '$2 is invalid')
          .replace(/^(too many arguments.*?got \d+):.*/s, '$1.')
          .replace(/^(unknown command) '[^\s']{16,}.*/is, '$1')
          .replaceAll('\n', ' ');
    process.exitCode = output.fail(
      invalid('usage', message, `See: ${['standin', output.command, '--help'].filter(Boolean).join(' ')}`),
    );
  }
}

/** Keeps the envelope's `command` up to date while the arguments are read, so that a usage error has it too. */
function nameCommands(parent: Command, path: readonly string[]): void {
  parent.hook('preSubcommand', (_, child) => {
    output.command = [...path, child.name()].join(' ');
  });
  for (const child of parent.commands) nameCommands(child, [...path, child.name()]);
}
