import { Encrypter } from 'age-encryption';
import { readContents } from '../../src/backup/contents.ts';
import { findHome } from '../../src/home.ts';
import { newKey, tempFile, tempFolder } from './fixtures.ts';
import { operatorOf } from './standin.ts';

export const PASSPHRASE = 'correct horse bättery staple';

/** A home with one secret, granted to an agent of the same name. */
export async function homeWith(name, more = {}) {
  const env = { STANDIN_HOME: tempFolder(), ...more };
  await operatorOf(env).admin('secret.connect', { name, value: newKey(), hosts: ['a.test'], agents: [name] });
  return env;
}

export const contentsOf = (env) => readContents(findHome(env), env);

/** An age file whose scrypt takes a millisecond, and not the second that the command's does. */
export async function ageFile(text) {
  const encrypter = new Encrypter();
  encrypter.setPassphrase(PASSPHRASE);
  encrypter.setScryptWorkFactor(2);
  return tempFile('backup.age', await encrypter.encrypt(text));
}

/** Written from docs/backup.md, apart from the command, so that a change to the format is noticed. */
export async function backupOf(env, edit = (backup) => backup) {
  const { dataKey, records } = await contentsOf(env);
  const label = { format: 'standin-backup', version: 1, schema: 1, createdAt: new Date().toISOString() };
  return ageFile(JSON.stringify(edit({ ...label, dataKey: dataKey.toString('base64'), records })));
}
