import { Option } from 'commander';
import { codeOf } from '../../errors.ts';
import { type CommandSet, examples, repeatable } from '../command.ts';
import { CONNECTORS, connectorOf, usualKind } from '../connectors/connectors.ts';
import { checkConnectorFlags, withConnectorFlags } from '../connectors/flags.ts';
import { askMaterial, subjectOf } from '../connectors/material.ts';
import { paint } from '../output.ts';
import { secretDetails, trialNote, usageTable } from '../secret-tables.ts';
import { type SettingFlags, settingsFrom, withSettingFlags } from './secret-flags.ts';

interface ConnectFlags extends SettingFlags {
  service?: string;
  agent?: string[];
  kind?: string;
  check: boolean;
}

const NO_CHECK = ['--no-check', 'store the value without trying it first'] as const;

export const connectCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const kinds = ['static', ...CONNECTORS.map(({ kind }) => kind)];

  const connect = program
    .command('connect <name>')
    .description('store a key, read from a hidden prompt or standard input, and bind it to its hosts')
    .option('--service <id>', "take hosts and slots from the catalog (default: the secret's name, if listed)")
    .option('--agent <name>', 'grant it to this agent, which is created if it is new; repeatable', repeatable)
    .addOption(
      new Option('--kind <kind>', "the kind of credential (default: static, or the service's own)").choices(kinds),
    );
  withConnectorFlags(withSettingFlags(connect))
    .option(...NO_CHECK)
    .addHelpText(
      ...examples(
        'standin connect github --agent bot',
        "standin connect acme --host api.acme.com --header 'X-Api-Key: {value}' --env ACME_KEY < key.txt",
      ),
    )
    .action(async (name: string, flags: ConnectFlags) => {
      const settings = settingsFrom(flags);
      const service = (await call('catalog.list', {})).services.find(
        ({ id }) => id === (flags.service ?? name).toLowerCase(),
      );
      const kind = flags.kind ?? usualKind(service);
      checkConnectorFlags(kind, flags);
      const hosts = flags.host ?? service?.hosts ?? [];
      const subject = {
        name,
        hosts,
        service,
        allowPrivate: flags.allowPrivate ?? false,
        upstreamCa: settings.upstreamCa ?? undefined,
      };
      const connector = connectorOf(kind);
      const source = await connector?.source(kind, flags as never, subject, cli);
      const input = { ...settings, name, source, service: flags.service, agents: flags.agent, check: flags.check };
      // Before the operator goes to fetch a key or to sign in, the rest is checked.
      if (connector ? connector.material : process.stdin.isTTY) {
        await call('secret.connect', input).catch(
          (error: Error) => codeOf(error) === 'value_required' || Promise.reject(error),
        );
        if (service && kind === usualKind(service) && process.stdin.isTTY)
          output.note(`Get a key for ${service.title} at ${service.keyUrl}`);
      }
      const value = await askMaterial(`Key for ${name}`, source, flags, subject, cli);
      output.result(await call('secret.connect', { ...input, value }), (secret) => {
        const created = secret.createdAgents.map((agent) => ` Created agent ${agent}.`).join('');
        const next = secret.agents[0]
          ? `standin run --agent ${secret.agents[0]} -- COMMAND`
          : `standin agent grant AGENT ${name}`;
        return `${paint('green', `Connected ${name}.`)}${created}${trialNote(secret.trial)}\n${secretDetails(secret)}\n\nNext: ${next}`;
      });
    });

  program
    .command('rotate <name>')
    .description('replace a key; running agents use the new one from their next request')
    .option('--compromised', 'bar the old key from rollback, end the streams that use it, and list who used it')
    .option(...NO_CHECK)
    .addHelpText(
      ...examples('standin rotate github', 'op read op://work/github/token | standin rotate github --compromised'),
    )
    .action(async (name: string, { compromised, check }: { compromised?: boolean; check: boolean }) => {
      const old = await call('secret.show', { name });
      if (process.stdin.isTTY) output.note(`The new key will go to ${old.hosts.join(', ')}.`);
      const value = await askMaterial(`New key for ${name}`, old.source, {}, await subjectOf(old, {}, cli), cli);
      output.result(
        await call('secret.rotate', { name, value, compromised, check }),
        ({ version, hosts, trial, versions }) => {
          const done = `Rotated ${name} to version ${version}, for ${hosts.join(', ')}.${trialNote(trial)}`;
          if (!compromised) return done;
          const used = usageTable(versions.filter(({ barred }) => barred === 'compromised'));
          return `${done}\nThe old key is barred here, and still works elsewhere until you revoke it at the service.\n\n${used}`;
        },
      );
    });
};
