import { Option } from 'commander';
import { invalid } from '../../errors.ts';
import { type CommandSet, examples, repeatable } from '../command.ts';
import { CONNECTORS } from '../connectors/connectors.ts';
import { withConnectorFlags } from '../connectors/flags.ts';
import { askMaterial, subjectOf } from '../connectors/material.ts';
import { paint } from '../output.ts';
import { type ConnectFlags, connectSecret } from '../secrets/connect.ts';
import { withSettingFlags } from '../secrets/flags.ts';
import { secretDetails, trialNote, usageTable } from '../secrets/view.ts';

const NO_CHECK = ['--no-check', 'store the value without trying it first'] as const;

export const connectCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const kinds = ['static', ...CONNECTORS.map(({ kind }) => kind)];

  const connect = program
    .command('connect [name]')
    .description('store a key, read from a hidden prompt or standard input, and bind it to its hosts')
    .option('--from <path>', 'in place of a name: go through what an agent package needs, asking before each step')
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
        'standin connect --from ./sdr --agent bot',
        "standin connect acme --host api.acme.com --header 'X-Api-Key: {value}' --env ACME_KEY < key.txt",
      ),
    )
    .action(async (name: string | undefined, flags: ConnectFlags & { from?: string }) => {
      if (flags.from !== undefined && name === undefined)
        return (await import('../packages/connect-from.ts')).connectFrom(flags.from, flags, cli);
      if (name === undefined || flags.from !== undefined)
        throw invalid('usage', 'connect takes either a name or --from PATH.', 'See: standin connect --help');
      output.result(await connectSecret(name, flags, cli), (secret) => {
        const created = secret.createdAgents.map((agent) => ` Created agent ${agent}.`).join('');
        const agent = flags.agent?.[0] ?? secret.agents[0];
        const next = agent ? `standin run --agent ${agent} -- COMMAND` : `standin agent grant AGENT ${name}`;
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
