import * as z from 'zod';
import { invalid, messageOf, type StandinError } from '../errors.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import { toText } from '../redact/plaintext.ts';
import { VAULT_SCHEMA } from '../store/schema.ts';
import { KEY_BYTES } from '../vault/cipher.ts';
import type { Contents } from './contents.ts';

export interface Backup extends Contents {
  readonly createdAt: string;
}

const FORMAT = 'standin-backup';
const VERSION = 1;
const AGE_HEADER = 'age-encryption.org/v1\n';

/** What every format, present or future, starts with. */
const labelSchema = z.object({ format: z.literal(FORMAT), version: z.int().min(1), schema: z.int().min(1).optional() });

const backupSchema = z.object({
  createdAt: z.iso.datetime(),
  schema: z.int(),
  dataKey: z
    .base64()
    .transform((text) => Buffer.from(text, 'base64'))
    .refine(({ length }) => length === KEY_BYTES),
  records: z.array(z.object({ kind: z.string(), document: z.looseObject({ name: z.string() }) })),
});

/** One JSON text, in an age file with a passphrase. `age --decrypt` opens it. */
export async function encryptBackup(backup: Backup, passphrase: Plaintext): Promise<Uint8Array> {
  const { createdAt, schema, dataKey, records } = backup;
  const encrypter = new (await import('age-encryption')).Encrypter();
  encrypter.setPassphrase(toText(passphrase.reveal()));
  return encrypter.encrypt(
    JSON.stringify({
      format: FORMAT,
      version: VERSION,
      createdAt,
      schema,
      dataKey: dataKey.toString('base64'),
      records,
    }),
  );
}

/** Gives nothing until the last byte has been authenticated. */
export async function decryptBackup(bytes: Buffer, passphrase: Plaintext): Promise<Backup> {
  if (bytes.toString('latin1', 0, AGE_HEADER.length) !== AGE_HEADER) throw notABackup('it is not a binary age file');
  const decrypter = new (await import('age-encryption')).Decrypter();
  decrypter.addPassphrase(toText(passphrase.reveal()));
  const text = await decrypter.decrypt(bytes, 'text').catch((error: unknown) => {
    // The library's errors have no codes. Either way, the file is refused.
    if (!messageOf(error).startsWith('no identity matched')) throw damaged('it was cut short or altered');
    throw invalid(
      'passphrase_wrong',
      'The passphrase does not open this backup, or the start of the file was altered.',
      'Give the passphrase that the backup was made with. Nothing was changed.',
    );
  });
  return parse(text);
}

/** The parsers' own messages are left out, because they quote the text, which holds the data key. */
function parse(text: string): Backup {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw notABackup('what it holds is not JSON');
  }
  const label = labelSchema.safeParse(json).data;
  if (!label) throw notABackup('it holds something else');
  if (label.version > VERSION || (label.schema ?? 0) > VAULT_SCHEMA.steps.length) {
    throw invalid(
      'newer_backup',
      'A newer Standin made this backup, in a format that this one does not know.',
      'Upgrade Standin. Nothing was changed.',
    );
  }
  const backup = backupSchema.safeParse(json).data;
  if (!backup) throw damaged('a part of it is missing or malformed');
  return backup;
}

export function damaged(cause: string): StandinError {
  const message = `The backup failed verification: ${cause}.`;
  return invalid('backup_damaged', message, 'Use another copy of it. Nothing was changed.');
}

function notABackup(cause: string): StandinError {
  const fix = 'Give a file that `standin backup create` wrote. Nothing was changed.';
  return invalid('not_a_backup', `The file is not a Standin backup: ${cause}.`, fix);
}
