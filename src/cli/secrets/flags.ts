import { type Command, Option } from 'commander';
import type { InputOf } from '../../admin/perform.ts';
import { invalid } from '../../errors.ts';
import type { Slot } from '../../inject/slots.ts';
import { positiveInteger, repeatable } from '../command.ts';
import { readFile } from '../input.ts';

type Settings = Omit<InputOf<'secret.update'>, 'name' | 'value'>;

export interface SettingFlags
  extends Pick<Settings, 'env' | 'placeholderOnly' | 'foreign' | 'cookies' | 'allowPrivate'> {
  host?: string[];
  path?: string[];
  header?: string[];
  basic?: Slot[];
  query?: string[];
  pathSlot?: string[];
  bodyField?: string[];
  messageField?: string[];
  foreignOn?: string;
  upstreamCa?: string | false;
  checkUrl?: string | false;
  maxAge?: number | false;
}

function basicSlot(text: string, earlier: readonly Slot[] = []): Slot[] {
  const [, user, password] = /^([^:]*):([^:]*)$/.exec(text) ?? [];
  if (password === '{value}') return [...earlier, { type: 'basic', half: 'password', other: user }];
  if (user === '{value}') return [...earlier, { type: 'basic', half: 'user', other: password }];
  // Not commander's error, which would quote a real password given here by mistake.
  throw invalid('usage', "--basic takes 'USER:{value}' or '{value}:'.", 'The key itself goes on standard input.');
}

function headerSlot(text: string): Slot {
  const [, name = '', format] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  return { type: 'header', name: name.trim(), format: format?.replace(/^ +| +$/g, '') ?? '{value}' };
}

/** The flags that `connect` and `secret update` share. */
export function withSettingFlags(command: Command): Command {
  return command
    .option(
      '--host <host[:port]>',
      'a host that may get the key, such as api.acme.com or *.acme.com; repeatable',
      repeatable,
    )
    .option('--path <pattern>', 'only on these paths, such as /v1/*; repeatable', repeatable)
    .option('--env <VAR>', 'a variable that the secret stands for; repeatable', repeatable)
    .option('--header <format>', "slot: a header, as 'X-Api-Key: {value}'; repeatable", repeatable)
    .option('--basic <user:password>', "slot: half of Basic auth, as 'me:{value}' or '{value}:'", basicSlot)
    .option('--query <key>', 'slot: a query key', repeatable)
    .option('--path-slot <template>', "slot: the start of the path, as '/bot{value}/'", repeatable)
    .option('--body-field <field>', 'slot: a JSON or form field, as token or auth.token', repeatable)
    .option('--message-field <field>', 'slot: a field of a JSON WebSocket message, as d.token', repeatable)
    .option('--placeholder-only', 'add the key only where a placeholder asks for it')
    .option('--no-placeholder-only', 'also add it to requests with no credential')
    .addOption(
      new Option('--foreign <mode>', 'what to do with a credential that is not a placeholder').choices([
        'refuse',
        'replace',
        'pass',
      ]),
    )
    .option('--foreign-on <host/path>', 'limit --foreign to a host, a /path pattern, or both')
    .addOption(
      new Option('--cookies <mode>', 'what to do with cookies set in answer to the key').choices(['drop', 'pass']),
    )
    .option('--check-url <url>', 'a harmless GET on one of its hosts, which `rotate` tries a new key against')
    .option('--max-age <days>', 'have `status` and `doctor` report it once it is this old', (text) =>
      positiveInteger(text.replace(/d$/, '')),
    )
    .option('--allow-private', 'its hosts may be private or loopback addresses')
    .option('--upstream-ca <file>', 'also trust this CA for its hosts');
}

export function settingsFrom(flags: SettingFlags): Settings {
  const slots: Slot[] = [
    ...(flags.header ?? []).map(headerSlot),
    ...(flags.basic ?? []),
    ...(flags.query ?? []).map((key): Slot => ({ type: 'query', key })),
    ...(flags.pathSlot ?? []).map((template): Slot => ({ type: 'path', template })),
    ...(flags.bodyField ?? []).map((field): Slot => ({ type: 'body', field })),
    ...(flags.messageField ?? []).map((field): Slot => ({ type: 'message', field })),
  ];
  const [, host, path] = /^([^/]+)?(\/.*)?$/s.exec(flags.foreignOn ?? '') ?? [];
  return {
    hosts: flags.host,
    paths: flags.path,
    slots: slots.length > 0 ? slots : undefined,
    env: flags.env,
    placeholderOnly: flags.placeholderOnly,
    foreign: flags.foreign,
    foreignOn: flags.foreignOn ? { host, path } : undefined,
    cookies: flags.cookies,
    allowPrivate: flags.allowPrivate,
    checkUrl: flags.checkUrl === false ? null : flags.checkUrl,
    maxAgeDays: flags.maxAge === false ? null : flags.maxAge,
    upstreamCa: flags.upstreamCa === false ? null : flags.upstreamCa && readFile(flags.upstreamCa).toString('latin1'),
  };
}
