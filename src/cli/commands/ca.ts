import type { OutputOf } from '../../admin/perform.ts';
import { type CommandSet, examples } from '../command.ts';
import { paint } from '../output.ts';

function describeStart({ old, new: made }: OutputOf<'ca.rotate'>): string {
  const overlap = `${old.name} signs until you finish, or until it expires on ${old.expires.slice(0, 10)}.`;
  if (!made) return `Would make a new CA, and give agents both. ${overlap} To do it, add --no-dry-run.`;
  return [
    `${paint('green', `Made ${made.name}.`)} ${overlap}`,
    '1. Give every agent the new bundle: run `standin ca export` where you use it, and restart the agents.',
    '2. End the overlap: standin ca rotate --finish --no-dry-run',
  ].join('\n');
}

function describeFinish({ dryRun, old, new: made }: OutputOf<'ca.finish'>): string {
  return dryRun
    ? `Would sign with ${made.name} and delete ${old.name}. Agents that trust only that one would fail. To do it, add --no-dry-run.`
    : `${paint('green', `${made.name} signs from now on.`)} Deleted ${old.name}; \`standin ca export\` drops it from a bundle.`;
}

export const caCommands: CommandSet = (program, { output, call, env }) => {
  /** So that agents that `env` and `run` have set up get the change at their next start. */
  const refreshTrustFiles = async (): Promise<void> => {
    const { trustFolder, writeTrustFiles } = await import('../../launch/trust-files.ts');
    writeTrustFiles(trustFolder(env), (await call('ca.show', {})).certificate, env);
  };

  const ca = program
    .command('ca')
    .description("Standin's certificate authority")
    .addHelpText(...examples('standin ca export', 'standin ca rotate'));

  ca.command('export [folder]')
    .description('write the public CA and the trust bundle, for mounting into containers (default: ./certs)')
    .addHelpText(...examples('standin ca export', 'standin ca export /srv/agents/certs'))
    .action(async (folder = 'certs') => {
      const { writeTrustFiles } = await import('../../launch/trust-files.ts');
      const { certificate } = await call('ca.show', {});
      output.result(writeTrustFiles(folder, certificate, env), (files) =>
        Object.values(files)
          .map((file) => `Wrote ${file}`)
          .join('\n'),
      );
    });

  ca.command('rotate')
    .description('make a new CA, which overlaps the old one until you finish')
    .option('--finish', 'end the overlap: sign with the new CA, and delete the old one')
    .option('--no-dry-run', 'really do it')
    .addHelpText(...examples('standin ca rotate --no-dry-run', 'standin ca rotate --finish --no-dry-run'))
    .action(async ({ finish, dryRun }: { finish?: true; dryRun: boolean }) => {
      if (finish) output.result(await call('ca.finish', { dryRun }), describeFinish);
      else output.result(await call('ca.rotate', { dryRun }), describeStart);
      // The change is made and reported, so this cannot fail the command. `env` and `run` write the files too.
      if (!dryRun) await refreshTrustFiles().catch((error: Error) => output.note(paint('yellow', error.message)));
    });
};
