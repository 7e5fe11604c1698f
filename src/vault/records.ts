import { randomBytes } from 'node:crypto';
import type { Kysely } from 'kysely';
import { invalid, type StandinError } from '../errors.ts';
import type { VaultTables } from '../store/schema.ts';
import { authenticate, deriveKeys, KEY_BYTES, type Keys, seal, unseal } from './cipher.ts';
import { unwrap, wrap } from './data-key.ts';
import type { MasterKey } from './master-key.ts';
import type { Change, Kind, State } from './model.ts';

type Row = VaultTables['records'];
type Tables = Record<Kind, Map<string, unknown>>;

/**
 * The vault's rows, authenticated. Each row's HMAC is split in two. One half is stored beside it and shows an edit.
 * The other is never stored: those halves are combined into the sealed manifest, which shows a row that was
 * removed, or replaced by an older copy of itself.
 */
export class Records {
  readonly #db: Kysely<VaultTables>;
  #shares = new Map<string, bigint>();
  #manifest = 0n;
  #state = emptyTables() as State;

  private constructor(
    db: Kysely<VaultTables>,
    readonly keys: Keys,
  ) {
    this.#db = db;
  }

  static async isEmpty(db: Kysely<VaultTables>): Promise<boolean> {
    const header = await db.selectFrom('vault').select('id').execute();
    return header.length === 0 && (await db.selectFrom('records').select('name').limit(1).execute()).length === 0;
  }

  static async create(
    db: Kysely<VaultTables>,
    masterKey: MasterKey,
    dataKey: Buffer = randomBytes(KEY_BYTES),
  ): Promise<void> {
    const manifest = sealManifest(deriveKeys(dataKey), 0n);
    await db
      .insertInto('vault')
      .values({ id: 1, data_key: wrap(dataKey, masterKey), manifest })
      .execute();
  }

  static async unlock(db: Kysely<VaultTables>, masterKey: MasterKey): Promise<Keys> {
    return deriveKeys(await Records.dataKey(db, masterKey));
  }

  /** Reads only. Every migration leaves this column as it is, so that a wrong key is found before any runs. */
  static async dataKey(db: Kysely<VaultTables>, masterKey: MasterKey): Promise<Buffer> {
    const header = await db.selectFrom('vault').select('data_key').executeTakeFirst();
    if (!header) throw tampered('its data key is gone');
    const dataKey = unwrap(header.data_key, masterKey);
    if (dataKey) return dataKey;
    throw invalid(
      'master_key_wrong',
      `The master key in ${masterKey.source} does not open this vault.`,
      'Supply the key that the vault was made with, or restore a backup. Nothing was changed.',
    );
  }

  static async load(db: Kysely<VaultTables>, keys: Keys): Promise<Records> {
    const records = new Records(db, keys);
    const tables = emptyTables();
    for (const row of await db.selectFrom('records').selectAll().execute()) {
      const { mac, share } = records.#sign(row);
      if (mac !== row.mac || records.#shares.has(keyOf(row))) throw tampered(`${row.kind} "${row.name}" was edited`);
      records.#shares.set(keyOf(row), share);
      records.#manifest ^= share;
      // A kind that this version has no use for is still kept, and goes into backups.
      tables[row.kind as Kind] ??= new Map();
      tables[row.kind as Kind].set(row.name, JSON.parse(row.document));
    }
    const { manifest } = await db.selectFrom('vault').select('manifest').executeTakeFirstOrThrow();
    if (openManifest(keys, manifest) !== records.#manifest)
      throw tampered('a record was removed or replaced by an older one');
    records.#state = tables as State;
    return records;
  }

  get state(): State {
    return this.#state;
  }

  /** All of the changes or none. The caller runs one commit at a time. */
  async commit(changes: readonly Change[]): Promise<void> {
    const tables = { ...this.#state } as Tables;
    const shares = new Map<string, bigint>();
    let manifest = this.#manifest;
    await this.#db.transaction().execute(async (db) => {
      for (const change of changes) {
        const { kind } = change;
        const name = 'put' in change ? change.put.name : change.remove;
        const key = keyOf({ kind, name });
        if (tables[kind] === this.#state[kind]) tables[kind] = new Map(tables[kind]);
        manifest ^= shares.get(key) ?? this.#shares.get(key) ?? 0n;
        await db.deleteFrom('records').where('kind', '=', kind).where('name', '=', name).execute();
        if ('put' in change) {
          const row = { kind, name, document: JSON.stringify(change.put) };
          const { mac, share } = this.#sign(row);
          await db
            .insertInto('records')
            .values({ ...row, mac })
            .execute();
          tables[kind].set(name, change.put);
          shares.set(key, share);
          manifest ^= share;
        } else {
          tables[kind].delete(name);
          shares.set(key, 0n);
        }
      }
      await db
        .updateTable('vault')
        .set({ manifest: sealManifest(this.keys, manifest) })
        .execute();
    });
    for (const [key, share] of shares) this.#shares.set(key, share);
    this.#manifest = manifest;
    this.#state = tables as State;
  }

  #sign({ kind, name, document }: Omit<Row, 'mac'>): { mac: string; share: bigint } {
    const digest = authenticate(this.keys.records, JSON.stringify([kind, name]) + document);
    return { mac: digest.toString('base64', 0, 32), share: BigInt(`0x${digest.toString('hex', 32)}`) };
  }
}

const keyOf = ({ kind, name }: Pick<Row, 'kind' | 'name'>): string => `${kind}/${name}`;

function emptyTables(): Tables {
  return {
    secret: new Map(),
    agent: new Map(),
    policy: new Map(),
    adminToken: new Map(),
    authority: new Map(),
    service: new Map(),
    setting: new Map(),
  };
}

function sealManifest(keys: Keys, manifest: bigint): string {
  return seal(keys.values, Buffer.from(manifest.toString(16)), 'manifest');
}

function openManifest(keys: Keys, sealed: string): bigint | undefined {
  try {
    return BigInt(`0x${unseal(keys.values, sealed, 'manifest')}`);
  } catch {
    return undefined;
  }
}

function tampered(cause: string): StandinError {
  return invalid(
    'vault_tampered',
    `The vault failed verification, because it was changed outside Standin: ${cause}.`,
    'Restore a backup with `standin backup restore FILE`. Nothing was changed.',
  );
}
