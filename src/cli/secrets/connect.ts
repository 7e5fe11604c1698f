import type { InputOf, OutputOf } from '../../admin/perform.ts';
import { codeOf } from '../../errors.ts';
import type { Cli } from '../command.ts';
import { connectorOf, usualKind } from '../connectors/connectors.ts';
import { checkConnectorFlags } from '../connectors/flags.ts';
import { askMaterial } from '../connectors/material.ts';
import { type SettingFlags, settingsFrom } from './flags.ts';

export interface ConnectFlags extends SettingFlags {
  service?: string;
  agent?: string[];
  kind?: string;
  check: boolean;
}

/** Asks for whatever the secret's kind needs, and stores it. `given` are settings that did not come as flags. */
export async function connectSecret(
  name: string,
  flags: ConnectFlags,
  cli: Cli,
  given: Pick<InputOf<'secret.connect'>, 'slots' | 'env'> = {},
): Promise<OutputOf<'secret.connect'>> {
  const { output, call } = cli;
  const settings = { ...settingsFrom(flags), ...given };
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
  return call('secret.connect', { ...input, value });
}
