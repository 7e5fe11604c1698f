import { type Command, Option } from 'commander';
import type { SecretView } from '../../admin/secret-view.ts';
import type { CheckResult } from '../../credentials/check.ts';
import { codeOf, invalid } from '../../errors.ts';
import type { Source } from '../../vault/model.ts';
import { type Cli, type CommandSet, examples, repeatable } from '../command.ts';
import type { Subject } from '../connectors/connector.ts';
import { CONNECTORS, connectorOf } from '../connectors/connectors.ts';
import { readSecret, readTextFile } from '../input.ts';
import { paint, printable } from '../output.ts';
import { secretDetails, usageTable } from '../secret-tables.ts';
import { type SettingFlags, settingsFrom, withSettingFlags } from './secret-flags.ts';

interface ConnectFlags extends SettingFlags {
  service?: string;
  agent?: string[];
  kind?: string;
  check: boolean;
}

const NO_CHECK = ['--no-check', 'store the value without trying it first'] as const;

/** Each connector's flags, by the name that commander gives them. */
const flagOwners = new Map<string, { flag: string; kinds: readonly string[] }>();

/** Kinds that read flags which `oauth2` declares. */
const TOKEN_KINDS = ['google-service-account', 'github-app'];
const BORROWERS: Readonly<Record<string, readonly string[]>> = {
  tokenUrl: TOKEN_KINDS,
  scope: TOKEN_KINDS,
  cache: ['command', 'vault'],
};

export function withConnectorFlags(command: Command): Command {
  for (const connector of CONNECTORS) {
    const before = command.options.length;
    connector.addFlags(command);
    for (const option of command.options.slice(before)) {
      const name = option.attributeName();
      flagOwners.set(name, { flag: option.long as string, kinds: [...connector.kinds, ...(BORROWERS[name] ?? [])] });
    }
  }
  return command;
}

/** A flag of another kind would otherwise be dropped in silence. Gives whether any of this kind's were used. */
export function checkConnectorFlags(kind: string, flags: object): boolean {
  const used = Object.keys(flags).flatMap((name) => flagOwners.get(name) ?? []);
  const stray = used.find(({ kinds }) => !kinds.includes(kind));
  if (stray)
    throw invalid(
      'usage',
      `${stray.flag} is not for a secret of kind ${kind}.`,
      `It goes with --kind ${stray.kinds.join(' or ')}.`,
    );
  return used.length > 0;
}

export async function subjectOf(secret: SecretView, flags: SettingFlags, { call }: Cli): Promise<Subject> {
  const { services } = await call('catalog.list', {});
  return {
    name: secret.name,
    hosts: flags.host ?? secret.hosts,
    service: services.find(({ id }) => id === secret.service),
    allowPrivate: flags.allowPrivate ?? secret.allowPrivate,
    upstreamCa: flags.upstreamCa ? readTextFile(flags.upstreamCa) : secret.upstreamCaPem,
  };
}

/** A plain key from the prompt or standard input, or whatever the source's kind needs. */
export async function askMaterial(
  prompt: string,
  source: Source | undefined,
  flags: object,
  subject: Subject,
  cli: Cli,
): Promise<string | undefined> {
  if (source) return connectorOf(source.kind)?.material?.(source, flags as never, subject, cli);
  const value = await readSecret(prompt, cli.output);
  if (value !== '') return value;
  throw invalid(
    'value_required',
    `No value was given for "${subject.name}".`,
    'Pipe the key to standard input, or run this in a terminal.',
  );
}

function trialNote(trial: CheckResult | undefined): string {
  if (!trial) return '';
  return trial.verdict === 'accepted'
    ? `\nThe service accepts it: ${trial.detail}.`
    : `\n${paint('yellow', 'It could not be tried:')} ${printable(trial.detail)}`;
}

export const connectCommands: CommandSet = (program, cli) => {
  const { output, call } = cli;
  const kinds = ['static', ...CONNECTORS.flatMap((connector) => connector.kinds)];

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
      const kind = flags.kind ?? service?.kind ?? (service?.oauth ? 'oauth2' : 'static');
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
        if (service && process.stdin.isTTY) output.note(`Get a key for ${service.title} at ${service.keyUrl}`);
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
