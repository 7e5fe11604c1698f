import { type Command, InvalidArgumentError, Option } from 'commander';
import type { OutputOf } from '../../admin/perform.ts';
import type { Policy } from '../../policy/schema.ts';
import type { Coverage } from '../../policy-tools/recorded.ts';
import { asOneWord } from '../agent-text.ts';
import { type Cli, examples } from '../command.ts';
import { readTextFile } from '../input.ts';
import { pastMoment } from '../moment.ts';
import { type Cell, facts, printableLines, table } from '../output.ts';
import { describeUse, plural } from '../words.ts';

type Header = [name: string, value: string];

interface ExplainFlags {
  agent?: string;
  header?: Header[];
  data?: string;
  tool?: string;
  draft?: string;
}

const SINCE = ['--since <time>', 'an age such as 2h, or an ISO 8601 time (default: 7d)', pastMoment] as const;

export async function readPolicyFile(file: string): Promise<Policy> {
  const { parsePolicy } = await import('../../policy/parse.ts');
  return parsePolicy(readTextFile(file), file);
}

function header(text: string, earlier: readonly Header[] = []): Header[] {
  const [, name, value = ''] = /^([^:\s]+):(.*)$/.exec(text) ?? [];
  if (name) return [...earlier, [name, value]];
  throw new InvalidArgumentError("Write it as 'Name: value'.");
}

const OUTCOMES: Record<OutputOf<'policy.explain'>['outcome'], Cell> = {
  allow: { text: 'allowed', style: 'green' },
  approve: { text: 'held for approval', style: 'yellow' },
  tunnel: { text: 'tunneled, without being decrypted', style: 'green' },
  answer: { text: 'answered by Standin itself', style: 'green' },
  deny: { text: 'refused', style: 'red' },
};

function explanation(data: OutputOf<'policy.explain'>): string {
  const { agent, policy, method, url, outcome, rule, because, uses, limits, tools, refusal } = data;
  const noRule = { connected: "none; the host is one of the agent's services", default: 'none; the default is allow' };
  return facts({
    Request: `${method} ${url}`,
    Agent: `${agent}, under policy ${policy}`,
    Outcome: OUTCOMES[outcome],
    Rule: rule ?? (because && noRule[because]),
    Tools: tools.join(', '),
    Secret: refusal ? undefined : uses.map(describeUse).join(', ') || 'none',
    Limit: limits.map(({ rule, limit }) => `${limit} (${rule})`).join(', '),
    Refusal: refusal && `${refusal.status} ${refusal.code}: ${refusal.message}`,
    Fix: refusal?.fix,
  });
}

const requestsIn = (count: number, { since, until, complete }: Coverage): string =>
  `${plural(count, 'request')} since ${since}${complete ? '' : ` (read only up to ${until}; give a later --since)`}`;

function differences(data: OutputOf<'policy.replay'>): string {
  const { policy, agents, requests, changed, changes } = data;
  const rows = changes.map(({ count, agent, before, after, rule, method, host, port, path, tools }) => [
    count,
    agent,
    before,
    after,
    rule,
    `${method} ${host}${port === 443 ? '' : `:${port}`}${asOneWord(path)}${tools.length > 0 ? ` (${tools.map(asOneWord).join(', ')})` : ''}`,
  ]);
  const unlisted = changed - changes.reduce((sum, { count }) => sum + count, 0);
  const whose = agents.length === 1 ? agents[0] : `${agents.length} agents`;
  return [
    table(['COUNT', 'AGENT', 'NOW', 'DRAFT', 'RULE', 'FOR EXAMPLE'], rows, ''),
    unlisted > 0 && `And ${unlisted} more, of other kinds.`,
    `For ${whose}, ${policy} would change ${changed} of ${requestsIn(requests, data)}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function addPolicyTools(group: Command, { output, call }: Cli): void {
  group
    .command('explain')
    .description('say which rule and secret a request would meet, without sending it')
    .usage('[options] [method] <url>')
    .argument('<method>', 'may be left out: GET, or POST with a body')
    .argument('[url]')
    .option('--agent <name>', 'whose request it is; needed if there are several')
    .option('-H, --header <header>', 'a header of the request; repeatable', header)
    .option('-d, --data <text>', 'its body, which is JSON unless a header says otherwise')
    .addOption(new Option('--tool <name>', 'its body is a call of this MCP tool').conflicts('data'))
    .option('--draft <file>', "try this policy in place of the agent's")
    .addHelpText(
      ...examples(
        'standin policy explain DELETE https://api.github.com/repos/acme/site --agent bot',
        'standin policy explain https://mcp.acme.com/mcp --tool delete_contact --draft triage-bot.yaml',
      ),
    )
    .action(async (first: string, second: string | undefined, flags: ExplainFlags) => {
      const { agent, header: headers = [], data, tool } = flags;
      const toolCall = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: tool } };
      const body = tool === undefined ? data : JSON.stringify(toolCall);
      if (body !== undefined && !headers.some(([name]) => name.toLowerCase() === 'content-type'))
        headers.push(['Content-Type', 'application/json']);
      const [method, url] = second === undefined ? [body === undefined ? 'GET' : 'POST', first] : [first, second];
      const draft = flags.draft === undefined ? undefined : await readPolicyFile(flags.draft);
      output.result(await call('policy.explain', { agent, method, url, headers, body, draft }), explanation);
    });

  group
    .command('replay <file>')
    .description('show what a draft would change in recorded traffic')
    .option('--agent <name>', 'whose traffic (default: the agents with a policy of that name, or else all)')
    .option(...SINCE)
    .addHelpText(...examples('standin policy replay triage-bot.yaml --agent bot --since 30d'))
    .action(async (file: string, flags: { agent?: string; since?: string }) =>
      output.result(await call('policy.replay', { draft: await readPolicyFile(file), ...flags }), differences),
    );

  group
    .command('suggest')
    .description('draft the least policy that allows what an agent did')
    .option('--agent <name>', 'whose traffic; needed if there are several')
    .option('--name <name>', "the policy's name (default: AGENT-least)")
    .option(...SINCE)
    .addHelpText(...examples('standin policy suggest --agent bot > bot.yaml'))
    .action(async (flags: { agent?: string; name?: string; since?: string }) => {
      const suggestion = await call('policy.suggest', flags);
      const { requests, leftOut } = suggestion;
      output.result(suggestion, ({ yaml }) => printableLines(yaml));
      output.note(`It allows ${requestsIn(requests, suggestion)}, and nothing has been applied.`);
      if (leftOut > 0) output.note(`It leaves out ${leftOut} more. See which with: standin policy replay FILE`);
    });
}
