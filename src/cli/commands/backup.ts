import { resolve } from 'node:path';
import type { RestoreReport } from '../../backup/restore.ts';
import { invalid } from '../../errors.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { type CommandSet, examples } from '../command.ts';
import { readFile, readPassphrase } from '../input.ts';
import { paint, printable, table } from '../output.ts';

const MIN_PASSPHRASE_LENGTH = 8;
const MAX_BACKUP_BYTES = 256 * 1024 * 1024;

async function askPassphrase(): Promise<Plaintext> {
  const passphrase = await readPassphrase('Passphrase');
  if (passphrase !== '') return new Plaintext(passphrase);
  throw invalid('passphrase_required', 'No passphrase was given.', 'Pipe it to standard input, or use a terminal.');
}

async function askNewPassphrase(): Promise<Plaintext> {
  const passphrase = await askPassphrase();
  // One line, because that is all that the age tool's prompt takes.
  if (passphrase.reveal().length < MIN_PASSPHRASE_LENGTH || /[\r\n]/.test(passphrase.reveal())) {
    throw invalid(
      'passphrase_invalid',
      `A passphrase is one line of at least ${MIN_PASSPHRASE_LENGTH} bytes.`,
      'It alone guards every secret in the backup. Make one with: openssl rand -base64 24',
    );
  }
  if (process.stdin.isTTY && !passphrase.equals(new Plaintext(await readPassphrase('The same again'))))
    throw invalid('passphrase_mismatch', 'The two passphrases differ.', 'Try again. No backup was written.');
  return passphrase;
}

function describe({ dryRun, home, createdAt, changes, unreadable, previous }: RestoreReport): string {
  const rows = changes.map(({ effect, kind, name }) => [effect, kind, name]);
  return [
    `The backup of ${createdAt} is whole.`,
    unreadable && paint('yellow', `The vault that it replaces does not open: ${printable(unreadable)}`),
    table(['CHANGE', 'KIND', 'NAME'], rows, 'It holds the same records as the vault.'),
    dryRun
      ? `Would restore it into ${home}. To do it, stop the server if one is running, and add --no-dry-run.`
      : paint('green', `Restored it into ${home}.`),
    previous && `The vault that it replaced is kept as ${previous}. To go back, see docs/backup.md.`,
  ]
    .filter(Boolean)
    .join('\n');
}

export const backupCommands: CommandSet = (program, { output, env }) => {
  const group = program
    .command('backup')
    .description('save the vault to one encrypted file, or bring it back')
    .addHelpText(...examples('standin backup create standin.age', 'standin backup restore standin.age'));

  group
    .command('create <file>')
    .description('write the vault to a new age file, under a passphrase from a hidden prompt or standard input')
    .addHelpText(...examples('standin backup create standin.age', 'standin backup create standin.age < passphrase.txt'))
    .action(async (path: string) => {
      const { createBackup } = await import('../../backup/create.ts');
      output.result(
        await createBackup(path, env, askNewPassphrase),
        ({ file, records }) =>
          `Wrote ${file} (secrets: ${records.secret ?? 0}, agents: ${records.agent ?? 0}).\n` +
          'The file and its passphrase together give every secret. Keep them apart.',
      );
    });

  group
    .command('restore <file>')
    .description('verify a backup, and replace the vault with it')
    .option('--no-dry-run', 'really replace it')
    .addHelpText(...examples('standin backup restore standin.age', 'standin backup restore standin.age --no-dry-run'))
    .action(async (file: string, { dryRun }: { dryRun: boolean }) => {
      const [{ localHome }, { decryptBackup }, { restoreBackup }] = await Promise.all([
        import('../../admin/local-work.ts'),
        import('../../backup/archive.ts'),
        import('../../backup/restore.ts'),
      ]);
      const home = localHome(env);
      const backup = await decryptBackup(readFile(file, MAX_BACKUP_BYTES), await askPassphrase());
      const { redactor } = output;
      output.result(await restoreBackup({ home, env, redactor, backup, source: resolve(file), dryRun }), describe);
    });
};
