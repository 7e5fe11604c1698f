import type { AgentView } from '../../admin/operations/agents.ts';
import type { Rule } from '../../policy/schema.ts';
import { type CommandSet, examples, repeatable } from '../command.ts';
import { futureMoment } from '../moment.ts';
import { facts, table } from '../output.ts';

function describeRule({ methods, host, path, tools, limit, private: isPrivate, action }: Rule): string {
  return [
    methods?.join('|'),
    `${host}${path ?? ''}`,
    tools && `(tools ${tools.join('|')})`,
    limit && `(${limit})`,
    isPrivate && '(private)',
    action !== 'allow' && `(${action})`,
  ]
    .filter(Boolean)
    .join(' ');
}

const describeGrant = ({ secret, expiresAt, expired }: AgentView['grants'][number]): string =>
  expiresAt ? `${secret} (${expired ? 'expired' : 'until'} ${expiresAt})` : secret;

function details(agent: AgentView): string {
  return facts({
    Agent: `${agent.name}${agent.disabled ? ' (disabled)' : ''}`,
    Policy: agent.policy,
    Secrets: agent.grants.map(describeGrant).join(', ') || 'none',
    'New secrets': agent.everySecret ? 'granted when they are connected' : undefined,
    'Own credentials': agent.replacesForeign ? "replaced by the vault's" : undefined,
    'OneCLI rules': agent.guards.map(({ name }) => name).join(', '),
    'Also allowed': agent.allow.map(describeRule).join(', '),
  });
}

export const agentCommands: CommandSet = (program, { output, call }) => {
  const group = program
    .command('agent')
    .description('manage agents and what each may use')
    .addHelpText(
      ...examples(
        'standin agent add bot --policy read-only-web',
        'standin agent grant bot github',
        'standin agent allow bot arxiv.org',
      ),
    );

  group
    .command('add <name>')
    .description('create an agent')
    .option('--policy <name>', 'its policy (default: connected-only)')
    .addHelpText(...examples('standin agent add bot', 'standin agent add researcher --policy read-only-web'))
    .action(async (agent: string, { policy }: { policy?: string }) =>
      output.result(await call('agent.add', { agent, policy }), details),
    );

  group
    .command('list')
    .description('list agents')
    .addHelpText(...examples('standin agent list'))
    .action(async () =>
      output.result(await call('agent.list', {}), ({ agents }) =>
        table(
          ['NAME', 'POLICY', 'SECRETS'],
          agents.map((agent) => [
            agent.disabled ? { text: `${agent.name} (disabled)`, style: 'dim' } : agent.name,
            agent.policy,
            agent.secrets.join(', ') || '-',
          ]),
          'No agents yet. Add one with: standin agent add NAME',
        ),
      ),
    );

  group
    .command('permissions')
    .description('list who may use which secret, where, and until when')
    .option('--agent <name>', "only this agent's grants")
    .option('--secret <name>', 'only the grants of this secret')
    .addHelpText(...examples('standin agent permissions', 'standin agent permissions --secret github'))
    .action(async (flags: { agent?: string; secret?: string }) =>
      output.result(await call('agent.permissions', flags), ({ permissions }) =>
        table(
          ['AGENT', 'SECRET', 'STATUS', 'UNTIL', 'POLICY', 'WHERE'],
          permissions.map(({ agent, secret, status, expiresAt, policy, hosts, paths }) => [
            agent,
            secret,
            status === 'active' ? status : { text: status, style: 'dim' },
            expiresAt,
            policy,
            [hosts.join(', '), ...paths].join(' '),
          ]),
          'No grants. Make one with: standin agent grant AGENT SECRET',
        ),
      ),
    );

  group
    .command('grant <agent> <secret>')
    .description('let an agent use a secret')
    .option('--expires <time>', 'after a span such as 2h, or at an ISO 8601 time (default: never)', futureMoment)
    .addHelpText(...examples('standin agent grant bot github', 'standin agent grant bot stripe --expires 2h'))
    .action(async (agent: string, secret: string, { expires }: { expires?: string }) =>
      output.result(await call('agent.grant', { agent, secret, expiresAt: expires }), details),
    );

  const onSecret = {
    revoke: 'take a secret away, and end the streams that use it',
    default: 'make a secret the one that a plain placeholder means on its hosts',
  };
  for (const verb of Object.keys(onSecret) as (keyof typeof onSecret)[]) {
    group
      .command(`${verb} <agent> <secret>`)
      .description(onSecret[verb])
      .addHelpText(...examples(`standin agent ${verb} bot github`))
      .action(async (agent: string, secret: string) =>
        output.result(await call(`agent.${verb}`, { agent, secret }), details),
      );
  }

  group
    .command('allow <agent> <host>')
    .description("allow a host, after the rules of the agent's policy")
    .option('--method <method>', 'only this method; repeatable', repeatable)
    .option('--path <pattern>', 'only these paths')
    .option('--private', 'the host may be a private or loopback address')
    .option('--tunnel', 'pass its connections on without decrypting them, for clients that pin certificates')
    .addHelpText(
      ...examples(
        "standin agent allow bot '*.wikipedia.org' --method GET",
        'standin agent allow bot localhost:11434 --private',
      ),
    )
    .action(
      async (
        agent: string,
        host: string,
        flags: { method?: string[]; path?: string; private?: boolean; tunnel?: boolean },
      ) => {
        const rule = {
          host,
          methods: flags.method,
          path: flags.path,
          action: flags.tunnel ? 'tunnel' : 'allow',
          private: flags.private,
        };
        output.result(await call('agent.allow', { agent, rule }), details);
      },
    );

  group
    .command('disallow <agent> <host>')
    .description('undo `agent allow` for a host')
    .addHelpText(...examples('standin agent disallow bot arxiv.org'))
    .action(async (agent: string, host: string) =>
      output.result(await call('agent.disallow', { agent, host }), details),
    );

  group
    .command('policy <agent> <policy>')
    .description('give an agent another policy')
    .addHelpText(...examples('standin agent policy bot read-only-web'))
    .action(async (agent: string, policy: string) =>
      output.result(await call('agent.policy', { agent, policy }), details),
    );

  const onAgent = {
    show: 'show an agent',
    disable: 'refuse all its requests, and end its streams',
    enable: 'serve a disabled agent again',
    'rotate-token': 'replace its token; restart it with the new `standin env`',
  };
  for (const verb of Object.keys(onAgent) as (keyof typeof onAgent)[]) {
    group
      .command(`${verb} <agent>`)
      .description(onAgent[verb])
      .addHelpText(...examples(`standin agent ${verb} bot`))
      .action(async (agent: string) => output.result(await call(`agent.${verb}`, { agent }), details));
  }

  group
    .command('remove <agent>')
    .description('delete an agent; its secrets and audit records stay')
    .addHelpText(...examples('standin agent remove bot'))
    .action(async (agent: string) => output.result(await call('agent.remove', { agent }), () => `Removed ${agent}.`));
};
