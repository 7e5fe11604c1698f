import { type CommandSet, examples, repeatable } from '../command.ts';
import { printableLines, table } from '../output.ts';
import { plural } from '../words.ts';
import { addPolicyTools, readPolicyFile } from './policy-tools.ts';

export const policyCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const group = program
    .command('policy')
    .description('what agents may call')
    .addHelpText(
      ...examples('standin policy apply triage-bot.yaml --agent bot', 'standin policy show read-only-web > mine.yaml'),
    );

  group
    .command('apply <file>')
    .description('store a policy, replacing the one with its name')
    .option('--agent <name>', 'also give it to this agent; repeatable', repeatable)
    .addHelpText(...examples('standin policy apply triage-bot.yaml --agent bot'))
    .action(async (file: string, { agent }: { agent?: string[] }) => {
      const applied = await call('policy.apply', { policy: await readPolicyFile(file), agents: agent });
      output.result(applied, ({ name, rules, agents }) => {
        const users =
          agents.length > 0 ? `It holds for ${agents.join(', ')}.` : `Use it with: standin agent policy AGENT ${name}`;
        return `Applied ${name} (${plural(rules.length, 'rule')}). ${users}`;
      });
    });

  group
    .command('list')
    .description('list policies')
    .addHelpText(...examples('standin policy list'))
    .action(async () =>
      output.result(await call('policy.list', {}), ({ policies }) =>
        table(
          ['NAME', 'DEFAULT', 'RULES', 'AGENTS', 'DESCRIPTION'],
          policies.map((policy) => [
            policy.name,
            policy.default,
            policy.rules.length,
            policy.agents.join(', ') || '-',
            policy.description,
          ]),
          '',
        ),
      ),
    );

  group
    .command('show <name>')
    .description('print a policy as a file that `policy apply` takes')
    .addHelpText(...examples('standin policy show read-only-web > mine.yaml'))
    .action(async (name: string) => {
      const { stringify } = await import('yaml');
      output.result(await call('policy.show', { name }), ({ policy }) => printableLines(stringify(policy)));
    });

  addPolicyTools(group, cli);
};
