import { Option } from 'commander';
import type { SecretView } from '../../admin/operations/secrets.ts';
import { codeOf, invalid } from '../../errors.ts';
import { type Cli, type CommandSet, examples, positiveInteger, repeatable } from '../command.ts';
import { readSecret } from '../input.ts';
import { facts, paint, table } from '../output.ts';
import { describeSlot, type SettingFlags, settingsFrom, withSettingFlags } from './secret-flags.ts';

function details(secret: SecretView): string {
  const exceptions = secret.overrides
    .filter(({ foreign }) => foreign)
    .map((own) => `${own.foreign} on ${own.host ?? ''}${own.path ?? ''}`);
  return facts({
    Secret: `${secret.name}${secret.disabled ? ' (disabled)' : ''}`,
    Service: secret.service,
    Hosts: secret.hosts.join(', '),
    Paths: secret.paths.join(', '),
    Slots:
      secret.slots.map(describeSlot).join(', ') ||
      'Authorization (Bearer, token, Basic password) and the usual API-key headers',
    Variables: secret.env.join(', '),
    Agents: secret.agents.join(', ') || 'none yet',
    Version: `${secret.version}, set ${secret.versions.at(-1)?.createdAt}`,
    'Other credentials':
      secret.foreign === 'refuse' && exceptions.length === 0 ? undefined : [secret.foreign, ...exceptions].join(', '),
    'Placeholder only': secret.placeholderOnly ? 'yes' : undefined,
    Cookies: secret.cookies === 'pass' ? 'passed to the agent' : undefined,
    'Private addresses': secret.allowPrivate ? 'allowed' : undefined,
    'Upstream CA': secret.upstreamCa,
  });
}

async function askValue(name: string, prompt: string, { output }: Cli): Promise<string> {
  const value = await readSecret(prompt, output);
  if (value === '')
    throw invalid(
      'value_required',
      `No value was given for "${name}".`,
      'Pipe the key to standard input, or run this in a terminal.',
    );
  return value;
}

export const secretCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;

  const connect = program
    .command('connect <name>')
    .description('store a key, read from a hidden prompt or standard input, and bind it to its hosts')
    .option('--service <id>', "take hosts and slots from the catalog (default: the secret's name, if listed)")
    .option('--agent <name>', 'grant it to this agent, which is created if it is new; repeatable', repeatable)
    .addOption(new Option('--kind <kind>', 'the kind of credential').choices(['static']).default('static'));
  withSettingFlags(connect)
    .addHelpText(
      ...examples(
        'standin connect github --agent bot',
        "standin connect acme --host api.acme.com --header 'X-Api-Key: {value}' --env ACME_KEY < key.txt",
      ),
    )
    .action(async (name: string, flags: SettingFlags & { service?: string; agent?: string[] }) => {
      const input = { ...settingsFrom(flags), name, service: flags.service, agents: flags.agent };
      if (process.stdin.isTTY) {
        await call('secret.connect', input).catch((error: Error) => {
          if (codeOf(error) !== 'value_required') throw error;
        });
        const service = (await call('catalog.list', {})).services.find(
          ({ id }) => id === (flags.service ?? name).toLowerCase(),
        );
        if (service) output.note(`Get a key for ${service.title} at ${service.keyUrl}`);
      }
      const value = await askValue(name, `Key for ${name}`, cli);
      output.result(await call('secret.connect', { ...input, value }), (secret) => {
        const created = secret.createdAgents.map((agent) => ` Created agent ${agent}.`).join('');
        const next = secret.agents[0]
          ? `eval "$(standin env --agent ${secret.agents[0]})"`
          : `standin agent grant AGENT ${name}`;
        return `${paint('green', `Connected ${name}.`)}${created}\n${details(secret)}\n\nNext: ${next}`;
      });
    });

  program
    .command('rotate <name>')
    .description('replace a key; running agents use the new one from their next request')
    .addHelpText(...examples('standin rotate github', 'op read op://work/github/token | standin rotate github'))
    .action(async (name: string) => {
      if (process.stdin.isTTY)
        output.note(`The new key will go to ${(await call('secret.show', { name })).hosts.join(', ')}.`);
      const secret = await call('secret.rotate', { name, value: await askValue(name, `New key for ${name}`, cli) });
      output.result(secret, ({ version, hosts }) => `Rotated ${name} to version ${version}, for ${hosts.join(', ')}.`);
    });

  const group = program
    .command('secret')
    .description('list, inspect and change secrets; values are never shown')
    .addHelpText(...examples('standin secret list', 'standin secret remove old-key --no-dry-run'));

  group
    .command('list')
    .description('list secrets')
    .addHelpText(...examples('standin secret list'))
    .action(async () =>
      output.result(await call('secret.list', {}), ({ secrets }) =>
        table(
          ['NAME', 'VERSION', 'AGENTS', 'HOSTS'],
          secrets.map((secret) => [
            secret.disabled ? { text: `${secret.name} (disabled)`, style: 'dim' } : secret.name,
            secret.version,
            secret.agents.join(', ') || '-',
            secret.hosts.join(', '),
          ]),
          'No secrets yet. Add one with: standin connect NAME',
        ),
      ),
    );

  group
    .command('show <name>')
    .description("show a secret's settings and versions")
    .addHelpText(...examples('standin secret show github'))
    .action(async (name: string) =>
      output.result(await call('secret.show', { name }), (secret) => {
        const rows = secret.versions.map(({ number, createdAt, restoredFrom, barred }) => [
          number,
          createdAt,
          [restoredFrom && `copy of ${restoredFrom}`, barred && `no rollback: ${barred}`].filter(Boolean).join(', '),
        ]);
        return `${details(secret)}\n\n${table(['VERSION', 'SET', 'NOTE'], rows, '')}`;
      }),
    );

  withSettingFlags(
    group
      .command('update <name>')
      .description('change settings; a list replaces the old one, and widening asks for the value'),
  )
    .option('--no-allow-private', 'public addresses only')
    .option('--no-upstream-ca', "trust only the machine's roots")
    .addHelpText(
      ...examples(
        "standin secret update acme --path '/v1/*'",
        'standin secret update acme --host api.acme.com --host eu.acme.com',
      ),
    )
    .action(async (name: string, flags: SettingFlags) => {
      const input = { ...settingsFrom(flags), name };
      const secret = await call('secret.update', input).catch(async (error: Error) => {
        if (codeOf(error) !== 'value_required') throw error;
        if (process.stdin.isTTY) output.note(error.message);
        const value = await readSecret(`Current key for ${name}`, output);
        if (value === '') throw error;
        return call('secret.update', { ...input, value });
      });
      output.result(secret, details);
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
        const what = `${name} (${versions} version${versions === 1 ? '' : 's'}; granted to ${agents.join(', ') || 'no agent'})`;
        return dryRun ? `Would remove ${what}. To do it, add --no-dry-run.` : `Removed ${what}.`;
      }),
    );
};
