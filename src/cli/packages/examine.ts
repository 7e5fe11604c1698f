import { SERVICES, TOKEN_PATTERNS } from '../../catalog/catalog.ts';
import { checkPackage } from '../../packages/lint/checks.ts';
import type { Hit } from '../../packages/lint/findings.ts';
import { checkVaulted } from '../../packages/lint/vaulted.ts';
import type { Contents } from '../../packages/model.ts';
import { type Need, needsOf } from '../../packages/needs.ts';
import { readPackage } from '../../packages/read.ts';
import { KnownServices } from '../../packages/services.ts';
import { openSource } from '../../packages/source/open.ts';
import type { Stored } from '../../packages/standing.ts';
import { looksRandom } from '../../packages/values.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { Redactor } from '../../redact/redactor.ts';
import { type Cli, hasVault } from '../command.ts';

/** A package's own words are printed, and may have one of its keys in them. */
function hide(hits: readonly Hit[], { output }: Cli): readonly Hit[] {
  for (const { rule, value } of hits.slice(0, 1000))
    if (value && value.length < 4096 && (rule === 'vaulted-value' || looksRandom(value)))
      output.redactor.learn(new Plaintext(value), rule);
  return hits;
}

export async function examine(
  path: string,
  cli: Cli,
  strict = false,
): Promise<{ contents: Contents; hits: readonly Hit[] }> {
  cli.output.redactor = new Redactor(TOKEN_PATTERNS);
  const contents = await readPackage(await openSource(path));
  return { contents, hits: hide(checkPackage(contents, strict), cli) };
}

export async function vaultedIn({ source }: Contents, cli: Cli): Promise<readonly Hit[]> {
  if (!hasVault(cli)) return [];
  const find = async (bytes: Buffer) => (await cli.call('package.find', { bytes: bytes.toString('base64') })).matches;
  return hide(await checkVaulted(source.files, find), cli);
}

export async function needsIn({ asks }: Contents, cli: Cli): Promise<{ needs: Need[]; secrets: readonly Stored[] }> {
  const vault = hasVault(cli);
  const services = vault ? (await cli.call('catalog.list', {})).services : [...SERVICES.values()];
  const secrets = vault ? (await cli.call('secret.list', {})).secrets : [];
  return { needs: needsOf(asks, new KnownServices(services)), secrets };
}
