import { codeOf } from '../../errors.ts';
import { type CommandSet, examples, positiveInteger } from '../command.ts';
import { connectorOf } from '../connectors/connectors.ts';
import { checkConnectorFlags, withConnectorFlags } from '../connectors/flags.ts';
import { askMaterial, subjectOf } from '../connectors/material.ts';
import { type SettingFlags, settingsFrom, withSettingFlags } from '../secrets/flags.ts';
import { secretDetails, secretTable, versionTable } from '../secrets/view.ts';
import { plural } from '../words.ts';

export const secretCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;

  const group = program
    .command('secret')
    .description('list, inspect and change secrets; values are never shown')
    .addHelpText(...examples('standin secret list', 'standin secret remove old-key --no-dry-run'));

  group
    .command('list')
    .description('list secrets')
    .addHelpText(...examples('standin secret list'))
    .action(async () => output.result(await call('secret.list', {}), ({ secrets }) => secretTable(secrets)));

  group
    .command('show <name>')
    .description("show a secret's settings and versions")
    .addHelpText(...examples('standin secret show github'))
    .action(async (name: string) =>
      output.result(
        await call('secret.show', { name }),
        (secret) => `${secretDetails(secret)}\n\n${versionTable(secret.versions)}`,
      ),
    );

  withConnectorFlags(
    withSettingFlags(
      group
        .command('update <name>')
        .description('change settings; a list replaces the old one, and widening asks for the value'),
    ),
  )
    .option('--no-allow-private', 'public addresses only')
    .option('--no-check-url', "go back to the catalog's check URL, if any")
    .option('--no-max-age', 'remove the maximum age')
    .option('--no-upstream-ca', "trust only the machine's roots")
    .addHelpText(
      ...examples(
        "standin secret update acme --path '/v1/*'",
        'standin secret update acme --host api.acme.com --host eu.acme.com',
      ),
    )
    .action(async (name: string, flags: SettingFlags) => {
      const old = await call('secret.show', { name });
      const subject = await subjectOf(old, flags, cli);
      const source = checkConnectorFlags(old.kind, flags)
        ? await connectorOf(old.kind)?.source(old.kind, flags as never, subject, cli, old.source)
        : undefined;
      const input = { ...settingsFrom(flags), name, source };
      const secret = await call('secret.update', input).catch(async (error: Error) => {
        if (codeOf(error) !== 'value_required') throw error;
        if (process.stdin.isTTY) output.note(error.message);
        const value = await askMaterial(`Current key for ${name}`, source ?? old.source, flags, subject, cli).catch(
          (failure: Error) => Promise.reject(codeOf(failure) === 'value_required' ? error : failure),
        );
        return call('secret.update', { ...input, value });
      });
      output.result(secret, secretDetails);
    });

  group
    .command('rollback <name>')
    .description('go back to the previous value')
    .option('--to <version>', 'go back to this version', positiveInteger)
    .addHelpText(...examples('standin secret rollback github', 'standin secret rollback github --to 2'))
    .action(async (name: string, { to }: { to?: number }) =>
      output.result(
        await call('secret.rollback', { name, to }),
        ({ version, versions }) =>
          `${name} is at version ${version}, a copy of version ${versions.at(-1)?.restoredFrom}.`,
      ),
    );

  group
    .command('disable <name>')
    .description('stop using a secret, and end the streams that use it')
    .addHelpText(...examples('standin secret disable github'))
    .action(async (name: string) => output.result(await call('secret.disable', { name }), () => `Disabled ${name}.`));

  group
    .command('enable <name>')
    .description('use a disabled secret again')
    .addHelpText(...examples('standin secret enable github'))
    .action(async (name: string) => output.result(await call('secret.enable', { name }), () => `Enabled ${name}.`));

  group
    .command('remove <name>')
    .description('delete a secret with all its versions and grants')
    .option('--no-dry-run', 'really delete it')
    .addHelpText(...examples('standin secret remove old-key', 'standin secret remove old-key --no-dry-run'))
    .action(async (name: string, { dryRun }: { dryRun: boolean }) =>
      output.result(await call('secret.remove', { name, dryRun }), ({ versions, agents }) => {
        const what = `${name} (${plural(versions, 'version')}; granted to ${agents.join(', ') || 'no agent'})`;
        return dryRun ? `Would remove ${what}. To do it, add --no-dry-run.` : `Removed ${what}.`;
      }),
    );
};
