import type { SecretView } from '../../admin/secret-view.ts';
import { invalid } from '../../errors.ts';
import type { Source } from '../../vault/model.ts';
import type { Cli } from '../command.ts';
import { readSecret, readTextFile } from '../input.ts';
import { printable } from '../output.ts';
import type { SettingFlags } from '../secrets/flags.ts';
import { describeSource } from '../secrets/view.ts';
import type { Subject } from './connector.ts';
import { connectorOf } from './connectors.ts';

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
  const connector = connectorOf(source?.kind);
  // Someone else may have changed where it goes since the operator last looked.
  if (source && connector?.material && process.stdin.isTTY)
    cli.output.note(`Source: ${printable(describeSource(source))}`);
  const value = await (source
    ? connector?.material?.(source, flags as never, subject, cli)
    : readSecret(prompt, cli.output));
  if (value !== '') return value;
  throw invalid(
    'value_required',
    `No value was given for "${subject.name}".`,
    'Pipe the key to standard input, or run this in a terminal.',
  );
}
