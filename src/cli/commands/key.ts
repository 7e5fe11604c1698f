import type { KeyRotation } from '../../admin/key-rotation.ts';
import { type CommandSet, examples } from '../command.ts';
import { readSecret } from '../input.ts';
import { paint } from '../output.ts';

function describe({ dryRun, source, variable, copies, foreign }: KeyRotation): string {
  const what = ['the vault', ...copies].join(', ');
  const left = foreign.map((file) => paint('yellow', `${file} does not open with this key, and stays as it is.`));
  if (dryRun) {
    const key = variable ? 'a key that you give on standard input or at a prompt' : `a new key, kept in ${source}`;
    return [`Would put ${what} under ${key}. To do it, add --no-dry-run.`, ...left].join('\n');
  }
  const next = variable
    ? `Put the new key in ${source} before the next command or start.`
    : `The new key is in ${source}. Replace any copy that you keep of it.`;
  return [paint('green', `Changed the master key of ${what}.`), next, ...left].join('\n');
}

export const keyCommands: CommandSet = (program, { output, env }) => {
  program
    .command('key')
    .description('the master key, which opens the vault')
    .addHelpText(...examples('standin key rotate'))
    .command('rotate')
    .description('change the master key; where a variable supplies it, the new one comes from standard input')
    .option('--no-dry-run', 'really change it')
    .addHelpText(
      ...examples(
        'standin key rotate --no-dry-run',
        'STANDIN_MASTER_KEY_FILE=old.key standin key rotate --no-dry-run < new.key',
      ),
    )
    .action(async ({ dryRun }: { dryRun: boolean }) => {
      const { rotateMasterKey } = await import('../../admin/key-rotation.ts');
      output.result(await rotateMasterKey(env, dryRun, () => readSecret('New master key', output)), describe);
    });
};
