import type { Command } from 'commander';
import type { OutputOf } from '../../admin/perform.ts';
import type { Approval } from '../../approvals/approval.ts';
import { asOneWord, quoted } from '../agent-text.ts';
import { type Cli, type CommandSet, examples, positiveInteger } from '../command.ts';
import { readFile, readSecret } from '../input.ts';
import { columns, facts, table } from '../output.ts';

const secondsLeft = ({ expiresAt }: Approval): string =>
  `${Math.max(0, Math.round((Date.parse(expiresAt) - Date.now()) / 1000))} s`;

const requestLine = ({ method, url }: Pick<Approval, 'method' | 'url'>): string =>
  `${asOneWord(method)} ${asOneWord(url)}`;

const toolNames = ({ tools }: Approval): string => tools.map(asOneWord).join(', ');

function details(approval: Approval): string {
  const { id, agent, rule, secrets, headers, bodyPreview, bodyBytes, bodyTruncated } = approval;
  const summary = facts({
    Approval: id,
    Agent: agent,
    Rule: rule,
    Request: requestLine(approval),
    Secrets: secrets.join(', ') || 'none',
    Tools: toolNames(approval),
    Body: bodyTruncated ? { text: `${bodyBytes} bytes, NOT ALL SHOWN`, style: 'yellow' } : `${bodyBytes} bytes`,
    'Time left': secondsLeft(approval),
  });
  const head = columns(Object.entries(headers));
  return [summary, ...[head, bodyPreview].filter(Boolean).map(quoted)].join('\n\n');
}

const decided = ({ state, agent, ...request }: OutputOf<'approval.approve'>): string =>
  `${state === 'approved' ? 'Approved' : 'Denied'} for ${agent}: ${requestLine(request)}`;

export const approvalCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const group = program
    .command('approval')
    .description('decide on requests that an `approve` rule holds')
    .addHelpText(...examples('standin approval list', 'standin approval approve apr_0123456789abcdef'));

  group
    .command('list')
    .description('list the requests that wait, oldest first')
    .option('--wait <seconds>', 'if there is none, wait up to this long for one (at most 30)', positiveInteger)
    .addHelpText(...examples('standin approval list', 'standin approval list --wait 30'))
    .action(async ({ wait }: { wait?: number }) =>
      output.result(await call('approval.list', { waitSeconds: wait }), ({ approvals }) =>
        table(
          ['ID', 'AGENT', 'RULE', 'LEFT', 'REQUEST'],
          approvals.map((one) => [
            one.id,
            one.agent,
            one.rule,
            secondsLeft(one),
            `${requestLine(one)}${one.tools.length > 0 ? ` (${toolNames(one)})` : ''}`,
          ]),
          'No request is waiting.',
        ),
      ),
    );

  group
    .command('show <id>')
    .description('show a held request, with its headers and the start of its body')
    .addHelpText(...examples('standin approval show apr_0123456789abcdef'))
    .action(async (id: string) => output.result(await call('approval.show', { id }), details));

  group
    .command('approve <id>')
    .description('let that request go, once')
    .addHelpText(...examples('standin approval approve apr_0123456789abcdef'))
    .action(async (id: string) => output.result(await call('approval.approve', { id }), decided));

  group
    .command('deny <id>')
    .description('refuse that request')
    .option('--reason <text>', 'what to tell the agent')
    .addHelpText(...examples("standin approval deny apr_0123456789abcdef --reason 'wait for the review'"))
    .action(async (id: string, { reason }: { reason?: string }) =>
      output.result(await call('approval.deny', { id, reason }), decided),
    );

  webhookCommands(group, cli);
};

function webhookCommands(parent: Command, { output, call }: Cli): void {
  const example = 'standin approval webhook set https://hooks.acme.com/standin < signing.key';
  const group = parent
    .command('webhook')
    .description('have a URL told of held requests')
    .addHelpText(...examples(example, 'standin approval webhook test'));
  const destination = ({ webhook }: OutputOf<'approval.webhook.show'>): string =>
    webhook ? `Notices go to ${webhook.origin}.` : 'No webhook is set.';

  group
    .command('set <url>')
    .description('set the URL; the signing key comes from a prompt or standard input')
    .option('--allow-private', 'the URL may be at a private or loopback address')
    .option('--upstream-ca <file>', 'also trust this CA for the URL')
    .addHelpText(...examples('openssl rand -base64 32 > signing.key', example))
    .action(
      async (url: string, { allowPrivate, upstreamCa: file }: { allowPrivate?: boolean; upstreamCa?: string }) => {
        const upstreamCa = file === undefined ? undefined : readFile(file).toString('latin1');
        const key = await readSecret('Signing key', output);
        output.result(
          await call('approval.webhook.set', { url, key, allowPrivate, upstreamCa }),
          (set) => `${destination(set)} Try it with: standin approval webhook test`,
        );
      },
    );

  const verbs = {
    show: 'show where notices go',
    test: 'send a signed notice now, and report how it went',
    remove: 'stop sending notices',
  };
  for (const verb of Object.keys(verbs) as (keyof typeof verbs)[]) {
    group
      .command(verb)
      .description(verbs[verb])
      .addHelpText(...examples(`standin approval webhook ${verb}`))
      .action(async () =>
        output.result(await call(`approval.webhook.${verb}`, {}), (data) =>
          verb === 'test' ? `${data.webhook?.origin} accepted the notice.` : destination(data),
        ),
      );
  }
}
