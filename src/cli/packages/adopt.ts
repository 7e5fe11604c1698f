import { codeOf, invalid } from '../../errors.ts';
import {
  boundHostsOf,
  copiesOf,
  editsOf,
  type Left,
  MAX_KEYS,
  type Move,
  movesOf,
  sortValues,
} from '../../packages/adopt/plan.ts';
import { checkRewritable, rewrite, rewritesOf } from '../../packages/adopt/rewrite.ts';
import { checkVaulted } from '../../packages/lint/vaulted.ts';
import type { Spot } from '../../packages/model.ts';
import { bindingOf } from '../../packages/standing.ts';
import { nameSchema } from '../../policy/schema.ts';
import { Matcher } from '../../redact/matcher.ts';
import { maskOf, Plaintext } from '../../redact/plaintext.ts';
import { type Cli, hasVault } from '../command.ts';
import { columns, table } from '../output.ts';
import { type SettingFlags, settingsFrom } from '../secrets/flags.ts';
import { plural } from '../words.ts';
import { examine, needsIn } from './examine.ts';
import { grant } from './grant.ts';
import { authOf } from './need-view.ts';

export interface AdoptFlags extends Pick<SettingFlags, 'allowPrivate' | 'upstreamCa'> {
  agent?: string[];
  dryRun: boolean;
}

const lineOf = ({ file, start }: Spot) => ({ file: file.path, line: file.lineAt(start) });

const idOf = ({ file, start }: Spot): string => `${file.path}:${start}`;

/** Every secret is checked before any is stored, so that a mistake leaves the vault as it was. */
async function store(moves: readonly Move[], flags: AdoptFlags, cli: Cli): Promise<void> {
  const { allowPrivate, upstreamCa } = settingsFrom(flags);
  const agents = flags.agent ?? [];
  const inputOf = ({ need, secret }: Move) => ({
    ...bindingOf(need),
    ...(!need.service && { allowPrivate, upstreamCa }),
    name: secret,
    agents,
    // No key is sent anywhere. One that has been revoked must not keep the others in the file.
    check: false,
  });
  const fresh = moves.filter(({ stored }) => !stored);
  for (const move of fresh)
    await cli
      .call('secret.connect', inputOf(move))
      .catch((error) => codeOf(error) === 'value_required' || Promise.reject(error));
  for (const move of fresh) await cli.call('secret.connect', { ...inputOf(move), value: move.value });
  for (const { stored } of moves)
    for (const agent of stored ? agents : []) await grant(agent, stored?.name as string, cli);
}

export async function adopt(path: string, flags: AdoptFlags, cli: Cli): Promise<void> {
  if (flags.agent?.some((name) => !nameSchema.safeParse(name).success))
    throw invalid(
      'usage',
      '--agent takes 1 to 64 letters, digits, dots, dashes or underscores.',
      'Choose another name.',
    );
  const { contents, hits } = await examine(path, cli);
  const { source, remarks } = contents;
  if (source.kind === 'zip')
    throw invalid('usage', 'A zip cannot be rewritten.', 'Unpack it, adopt the folder, and delete the zip.');
  const unread = remarks.find(({ rule }) => rule === 'unreadable');
  if (unread) {
    const { file, line } = lineOf(unread.spot);
    throw invalid(
      'package_unreadable',
      `${file}:${line}: ${unread.detail}.`,
      'Correct it, or name one file. Nothing was changed.',
    );
  }
  const { needs, secrets } = await needsIn(contents, cli);
  const { candidates, left } = sortValues(needs);
  if (candidates.length > MAX_KEYS)
    throw invalid('package_too_large', `It has over ${MAX_KEYS} keys.`, 'Name one file at a time.');
  const values = candidates.map(({ value }) => value);
  const moved = new Matcher();
  for (const value of values) {
    moved.add(new Plaintext(value), 'moved');
    cli.output.redactor.learn(new Plaintext(value), 'moved');
  }
  const holders = hasVault(cli) ? (await cli.call('package.holders', { values })).holders : [];
  const moves = movesOf(candidates, holders, secrets);
  const edits = editsOf(moves, secrets);
  const copies = copiesOf(
    await checkVaulted(source.files, async (bytes) => moved.find(bytes.toString('latin1'))),
    edits,
  );
  const rewrites = rewritesOf([...edits, ...copies.edits]);
  for (const own of rewrites) checkRewritable(own);

  if (!flags.dryRun) {
    // The vault first: if this stops halfway, every key is still somewhere, and a second run finishes the job.
    await store(moves, flags, cli);
    for (const own of rewrites) rewrite(own);
  }

  const settled = new Set(contents.asks.flatMap(({ value }) => (value ? idOf(value) : [])));
  const strays = hits
    .filter(({ spot, value }) => value && moved.find(value).length === 0 && !settled.has(idOf(spot)))
    .map(
      ({ spot }): Left => ({
        spot,
        key: undefined,
        reason: 'It looks like a key, but is not in a setting that says where it goes.',
      }),
    );
  const data = {
    dryRun: flags.dryRun,
    adopted: moves.map((move) => ({
      secret: move.secret,
      existing: move.stored !== undefined,
      hosts: boundHostsOf(move),
      auth: authOf(move.need),
      value: maskOf(move.value),
      sources: move.asks.map(({ spot, key }) => ({ ...lineOf(spot), key })),
    })),
    left: [...new Map([...strays, ...copies.left, ...left].map((own) => [idOf(own.spot), own])).values()].map(
      ({ spot, key, reason }) => ({ ...lineOf(spot), key, reason }),
    ),
    files: rewrites.map(({ file }) => file.path),
  };
  cli.output.result(data, ({ adopted, left, files }) => {
    const rows = adopted.flatMap(({ secret, existing, hosts, auth = 'the usual headers', value, sources }) =>
      sources.map(({ file, line, key }) => [
        `${file}:${line}`,
        key,
        value,
        existing ? `${secret} (exists)` : secret,
        auth,
        hosts.join(', '),
      ]),
    );
    const totals = `${plural(adopted.length, 'key')} into the vault, and ${flags.dryRun ? 'rewrite' : 'rewrote'} ${plural(files.length, 'file')}`;
    const next = flags.agent ? '' : ' Grant them with: standin agent grant AGENT SECRET';
    const outcome = flags.dryRun
      ? `This would move ${totals}. Check the hosts, then add --no-dry-run.`
      : `Moved ${totals}. Earlier copies, as in git, still hold them.${next}`;
    return [
      table(['PLACE', 'KEY', 'VALUE', 'SECRET', 'SENT IN', 'HOSTS'], rows, 'There is no key to move.'),
      left.length > 0 &&
        `Left alone:\n${columns(left.map(({ file, line, key, reason }) => [`${file}:${line}`, key, reason]))}`,
      adopted.length > 0 && outcome,
    ]
      .filter(Boolean)
      .join('\n\n');
  });
}
