import type { Home } from '../home.ts';
import { nameOf, type Place } from '../store/place.ts';
import { unwrap, withoutOlder, wrap } from './data-key.ts';
import { keptCopies, vaultPlace, withVaultAt } from './files.ts';
import type { MasterKey } from './master-key.ts';

/*
 * A file and a keychain cannot change in one step, so a change of master key takes three, and whichever key is
 * stored opens the vault after each: `addNewerKey`, then storing that key, then `dropOlderKey`.
 */

/** The kept copies that a key opens, and those that it does not. */
export async function sortCopies(home: Home, masterKey: MasterKey): Promise<{ copies: string[]; foreign: string[] }> {
  const sorted = { copies: [] as string[], foreign: [] as string[] };
  for (const file of keptCopies(home)) {
    const wrapped = await readWrapped(file).catch(passOver);
    sorted[wrapped && unwrap(wrapped, masterKey) ? 'copies' : 'foreign'].push(file);
  }
  return sorted;
}

/** The vault comes last, so that once the newer key opens it, that key opens every copy too. */
export async function addNewerKey(home: Home, older: MasterKey, newer: MasterKey): Promise<void> {
  for (const place of [...(await sortCopies(home, older)).copies, vaultPlace(home)]) {
    await rewrap(place, (wrapped) => {
      const dataKey = unwrap(wrapped, older);
      if (!dataKey) throw new Error(`The master key of ${nameOf(place)} changed under this command.`);
      return wrap(dataKey, older, newer);
    });
  }
}

/**
 * Runs whenever the vault is opened, to finish a change that a crash cut short. It never drops the newer key: a
 * process that read the older one a moment before it was replaced would lock everyone out.
 */
export async function dropOlderKey(home: Home, masterKey: MasterKey): Promise<void> {
  const drop = (place: Place): Promise<void> => rewrap(place, (wrapped) => withoutOlder(wrapped, masterKey));
  await drop(vaultPlace(home));
  for (const copy of keptCopies(home)) await drop(copy).catch(passOver);
}

async function readWrapped(place: Place): Promise<string | undefined> {
  return (await withVaultAt(place, (db) => db.selectFrom('vault').select('data_key').executeTakeFirst()))?.data_key;
}

/** Writes only over what it read, since another process may be opening the vault. `secure_delete` erases the old text. */
async function rewrap(place: Place, edit: (wrapped: string) => string | undefined): Promise<void> {
  for (;;) {
    const before = await readWrapped(place);
    const after = before && edit(before);
    if (!before || !after) return;
    const { numUpdatedRows } = await withVaultAt(place, (db) =>
      db.updateTable('vault').set({ data_key: after }).where('data_key', '=', before).executeTakeFirstOrThrow(),
    );
    if (numUpdatedRows > 0n) return;
  }
}

/** A restore keeps a ruined vault too, and that must not stop the good one from opening. */
const passOver = (): undefined => undefined;
