import type { Home } from '../home.ts';
import { Redactor } from '../redact/redactor.ts';
import { consistently } from '../store/engine.ts';
import { migrate, storedVersion } from '../store/migrate.ts';
import { VAULT_SCHEMA } from '../store/schema.ts';
import { deriveKeys } from '../vault/cipher.ts';
import { requireVault, vaultFile, vaultPlace, withVaultAt } from '../vault/files.ts';
import { type MasterKey, obtainMasterKey } from '../vault/master-key.ts';
import type { Change } from '../vault/model.ts';
import { Records } from '../vault/records.ts';
import { Vault } from '../vault/vault.ts';

/** A backup does not look inside a document, so new kinds and fields need no work here. */
export interface StoredRecord {
  readonly kind: string;
  readonly document: { readonly name: string };
}

/** A vault apart from its database and its master key. Tokens derive from the data key, so they move with it. */
export interface Contents {
  /** The vault format that the documents are written in. */
  readonly schema: number;
  readonly dataKey: Buffer;
  readonly records: readonly StoredRecord[];
}

/** In one transaction, so a server may be writing. Every row is verified: a backup must not launder an edited one. */
export async function readContents(home: Home, env: NodeJS.ProcessEnv): Promise<Contents> {
  await requireVault(home);
  const masterKey = await obtainMasterKey(home, env, false);
  return withVaultAt(vaultPlace(home), (database) =>
    consistently(database, async (db) => {
      const schema = await storedVersion(db, VAULT_SCHEMA);
      const dataKey = await Records.dataKey(db, masterKey);
      const { state } = await Records.load(db, deriveKeys(dataKey));
      const records = Object.entries(state).flatMap(([kind, documents]) =>
        [...documents.values()].map((document) => ({ kind, document })),
      );
      return { schema, dataKey, records };
    }),
  );
}

/** Makes a vault in an empty folder, then opens it as a server would, which unseals every value. Gives its file. */
export async function buildVault(folder: string, contents: Contents, masterKey: MasterKey): Promise<string> {
  const home: Home = { folder, keyFile: '', mayUseKeychain: false };
  const file = vaultFile(home);
  await withVaultAt(file, async (db) => {
    await migrate(db, { ...VAULT_SCHEMA, steps: VAULT_SCHEMA.steps.slice(0, contents.schema) }, file);
    await Records.create(db, masterKey, contents.dataKey);
    const records = await Records.load(db, deriveKeys(contents.dataKey));
    await records.commit(async () => contents.records.map(({ kind, document }) => ({ kind, put: document }) as Change));
  });
  const vault = await Vault.open(home, { STANDIN_MASTER_KEY: masterKey.bytes.toString('base64') }, new Redactor());
  await vault.close();
  return file;
}
