import { Option } from 'commander';
import type { OnecliView } from '../../admin/operations/onecli.ts';
import type { InputOf } from '../../admin/perform.ts';
import { invalid } from '../../errors.ts';
import { ENV_FORMATS } from '../../launch/env-formats.ts';
import { type CommandSet, examples } from '../command.ts';
import { columns, table } from '../output.ts';

const secretsFlag = (): Option =>
  new Option('--secrets <mode>', 'every secret, or only those assigned').choices(['all', 'selective']);
const foreignFlag = (): Option =>
  new Option('--foreign <mode>', "what becomes of an agent's own credential on a secret's host").choices([
    'replace',
    'refuse',
  ]);

function terms({ secrets, policy, foreign }: OnecliView): string {
  const rows = [
    secrets === 'all'
      ? ['every secret, also those connected later', 'tighten: --secrets selective']
      : ['the oldest Anthropic secret, and those assigned to it'],
    policy === 'open' ? ['policy "open": any public host', 'tighten: --policy connected-only'] : [`policy "${policy}"`],
    foreign === 'replace'
      ? ["credentials of its own replaced by the vault's", 'tighten: --foreign refuse']
      : ['credentials of its own refused'],
  ];
  return `An agent made through OneCLI's routes gets:\n${columns(rows.map((row) => ['', ...row]))}`;
}

const agentTable = ({ agents }: OnecliView): string =>
  table(
    ['AGENT', 'NAME', 'SECRETS', 'POLICY', 'FOREIGN', 'RULES'],
    agents.map(({ name, title, secrets, policy, foreign, rules }) => [name, title, secrets, policy, foreign, rules]),
    'No agent has been made through them.',
  );

export const onecliCommands: CommandSet = (program, { output, call, env }) => {
  const onecli = program
    .command('onecli')
    .description("serve OneCLI's API, so that NanoClaw can use Standin in its place")
    .addHelpText(...examples('standin onecli enable', 'standin onecli status'));

  onecli
    .command('enable')
    .description("turn the routes on, and print NanoClaw's two settings; repeating it prints the same key")
    .addOption(secretsFlag())
    .option('--policy <name>', "the agents' policy")
    .addOption(foreignFlag())
    .option('--node-hook', 'set NODE_OPTIONS in containers, so that stdio MCP servers keep the proxy (the default)')
    .option('--no-node-hook', 'leave NODE_OPTIONS alone')
    .addHelpText(
      ...examples(
        'standin onecli enable',
        'standin onecli enable --secrets selective --policy connected-only --foreign refuse',
      ),
    )
    .action(async (flags: InputOf<'onecli.enable'>) => {
      const view = await call('onecli.enable', flags);
      if (env.STANDIN_URL) view.env.ONECLI_URL = env.STANDIN_URL.replace(/\/+$/, '');
      output.note(`${terms(view)}\n`);
      if (!view.running)
        output.note('No server is running, so this names the default address. Start one with: standin serve\n');
      for (const warning of view.warnings) output.note(`${warning}\n`);
      output.note("Put these in NanoClaw's .env. Whoever holds the key can use, replace and delete every secret.");
      output.resultWithToken(view, ENV_FORMATS.dotenv(view.env));
    });

  onecli
    .command('disable')
    .description('turn the routes off, and end their key for good')
    .addHelpText(...examples('standin onecli disable'))
    .action(async () =>
      output.result(await call('onecli.disable', {}), (view) => {
        const left = `\nThese agents and their tokens still work. Stop one with: standin agent disable AGENT\n\n${agentTable(view)}`;
        return `OneCLI's routes are off, and their key has ended.${view.agents.length > 0 ? left : ''}`;
      }),
    );

  onecli
    .command('status')
    .description('show whether the routes are on, and what their agents get')
    .addHelpText(...examples('standin onecli status'))
    .action(async () =>
      output.result(await call('onecli.status', {}), (view) => {
        const state = view.enabled
          ? `OneCLI's routes are on. Containers are sent to ${view.containerProxyUrl}.`
          : "OneCLI's routes are off. Turn them on with: standin onecli enable";
        return [state, ...view.warnings, terms(view), agentTable(view)].join('\n\n');
      }),
    );

  onecli
    .command('agent <agent>')
    .description('change what one of those agents gets')
    .addOption(secretsFlag())
    .addOption(foreignFlag())
    .addHelpText(...examples('standin onecli agent main --secrets selective --foreign refuse'))
    .action(async (agent: string, flags: Pick<InputOf<'onecli.agent.set'>, 'secrets' | 'foreign'>) => {
      if (!flags.secrets && !flags.foreign)
        throw invalid('usage', 'There is nothing to change.', 'Add --secrets or --foreign.');
      output.result(await call('onecli.agent.set', { agent, ...flags }), agentTable);
    });
};
