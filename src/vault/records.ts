import { randomBytes } from 'node:crypto';
import { type Kysely, sql } from 'kysely';
import { invalid, type StandinError } from '../errors.ts';
import { consistently, exclusively, isShared } from '../store/engine.ts';
import type { VaultTables } from '../store/schema.ts';
import { Turnstile } from '../turnstile.ts';
import { authenticate, deriveKeys, KEY_BYTES, type Keys } from './cipher.ts';
import { unwrap, wrap } from './data-key.ts';
import { FIRST_MANIFEST, historyAfter, type Manifest, openManifest, sealManifest } from './manifest.ts';
import type { MasterKey } from './master-key.ts';
import type { Change, Kind, State } from './model.ts';

type Row = VaultTables['records'];
type Tables = Record<Kind, Map<string, unknown>>;
/** A change with its row's unstored half, which is zero for a removal. */
type Signed = Change & { readonly share: bigint };
/** What a row of `commits` says. The salt makes each commit's history its own. */
type Entry = { readonly salt: string; readonly touched: readonly (readonly [Kind, string])[] };

/** Is told of what other processes have committed: once it is verified, and again once it is in `state`. */
export interface Watcher {
  prepare(changes: readonly Change[]): void;
  changed(): void;
}

/** A replica that has missed more commits than this must be restarted. */
const COMMITS_KEPT = 100_000;

/**
 * The vault's rows, authenticated. Each row's HMAC is split in two. One half is stored beside it and shows an edit.
 * The other is never stored: those halves are combined into the sealed manifest, which shows a row that was
 * removed, or replaced by an older copy of itself.
 */
export class Records {
  watcher: Watcher = { prepare() {}, changed() {} };
  readonly #db: Kysely<VaultTables>;
  readonly #oneAtATime = new Turnstile(1);
  readonly #shares = new Map<string, bigint>();
  #manifest = FIRST_MANIFEST;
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

  /** Of two first starts that race, one makes the data key, and both then read that one. */
  static async create(
    db: Kysely<VaultTables>,
    masterKey: MasterKey,
    dataKey: Buffer = randomBytes(KEY_BYTES),
  ): Promise<void> {
    const manifest = sealManifest(deriveKeys(dataKey), FIRST_MANIFEST);
    await db
      .insertInto('vault')
      .values({ id: 1, data_key: wrap(dataKey, masterKey), manifest })
      .onConflict((conflict) => conflict.doNothing())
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
    await consistently(db, async (view) => {
      const changes = (await view.selectFrom('records').selectAll().execute()).map((row) => records.#verified(row));
      const manifest = await records.#storedManifest(view);
      if (new Set(changes.map(keyOf)).size < changes.length) throw tampered('a record is there twice');
      if (records.#sumAfter(changes) !== manifest.sum)
        throw tampered('a record was removed or replaced by an older one');
      records.#apply(changes, manifest);
    });
    return records;
  }

  get state(): State {
    return this.#state;
  }

  get revision(): number {
    return this.#manifest.revision;
  }

  /** Commits what `decide` makes of the latest state: all of it or none, and with no other commit in between. */
  commit(decide: (state: State) => Promise<readonly Change[]>): Promise<void> {
    return this.#oneAtATime.run('', async () => {
      const done = await exclusively(this.#db, 'vault', async (db) => {
        if (isShared(db)) await this.#follow(db);
        const changes = await decide(this.#state);
        return changes.length > 0 ? this.#write(db, changes) : undefined;
      });
      if (done) this.#apply(done.changes, done.manifest);
    });
  }

  /** Takes in what other processes have committed. It throws, and takes in nothing, unless that carries on from `state`. */
  catchUp(): Promise<void> {
    return this.#oneAtATime.run('', async () => {
      if ((await this.#storedManifest(this.#db)).history === this.#manifest.history) return;
      await consistently(this.#db, (view) => this.#follow(view));
    });
  }

  async #write(db: Kysely<VaultTables>, given: readonly Change[]): Promise<{ changes: Signed[]; manifest: Manifest }> {
    const changes: Signed[] = [];
    for (const change of new Map(given.map((change) => [keyOf(change), change])).values()) {
      const [kind, name] = [change.kind, nameOf(change)];
      await db.deleteFrom('records').where('kind', '=', kind).where('name', '=', name).execute();
      if ('put' in change) {
        const row = { kind, name, document: JSON.stringify(change.put) };
        const { mac, share } = this.#sign(row);
        await db
          .insertInto('records')
          .values({ ...row, mac })
          .execute();
        changes.push({ ...change, share });
      } else changes.push({ ...change, share: 0n });
    }
    const touched = changes.map((change) => [change.kind, nameOf(change)] as const);
    const entry = JSON.stringify({ salt: randomBytes(12).toString('base64'), touched } satisfies Entry);
    const revision = this.revision + 1;
    const manifest = {
      revision,
      sum: this.#sumAfter(changes),
      history: historyAfter(this.keys, this.#manifest.history, entry),
    };
    await db
      .updateTable('vault')
      .set({ manifest: sealManifest(this.keys, manifest) })
      .execute();
    if (isShared(db)) {
      const isSpent = sql<boolean>`revision >= ${revision} or revision <= ${revision - COMMITS_KEPT}`;
      await db.deleteFrom('commits').where(isSpent).execute();
      await db.insertInto('commits').values({ revision, entry }).execute();
    }
    return { changes, manifest };
  }

  async #follow(db: Kysely<VaultTables>): Promise<void> {
    const manifest = await this.#storedManifest(db);
    if (manifest.history === this.#manifest.history) return;
    const missed = db.selectFrom('commits').select('entry').where('revision', '>', this.revision);
    const entries = (await missed.orderBy('revision').execute()).map(({ entry }) => entry);
    const history = entries.reduce((before, entry) => historyAfter(this.keys, before, entry), this.#manifest.history);
    if (history !== manifest.history) throw diverged();

    const touched = entries.flatMap((entry) => (JSON.parse(entry) as Entry).touched);
    const changes = new Map<string, Signed>();
    for (const removal of touched.map(([kind, remove]) => ({ kind, remove, share: 0n }) as Signed))
      changes.set(keyOf(removal), removal);
    const wanted = sql<boolean>`(kind, name) in (select * from unnest(${touched.map(([kind]) => kind)}::text[], ${touched.map(([, name]) => name)}::text[]))`;
    for (const row of await db.selectFrom('records').selectAll().where(wanted).execute()) {
      const change = this.#verified(row);
      changes.set(keyOf(change), change);
    }
    const all = [...changes.values()];
    if (this.#sumAfter(all) !== manifest.sum) throw tampered('a record was removed or replaced by an older one');
    // Before it counts as taken in, so that a failure here is tried again, and the replica does not pass for current.
    this.watcher.prepare(all);
    this.#apply(all, manifest);
    this.watcher.changed();
  }

  async #storedManifest(db: Kysely<VaultTables>): Promise<Manifest> {
    const manifest = openManifest(
      this.keys,
      (await db.selectFrom('vault').select('manifest').executeTakeFirst())?.manifest,
    );
    if (manifest) return manifest;
    throw tampered('its manifest was removed, edited, or made under another key');
  }

  #verified(row: Row): Signed {
    const { mac, share } = this.#sign(row);
    if (mac !== row.mac) throw tampered(`${row.kind} "${row.name}" was edited`);
    return { kind: row.kind, put: JSON.parse(row.document), share } as Signed;
  }

  /** Each record may be among the changes once. */
  #sumAfter(changes: readonly Signed[]): bigint {
    return changes.reduce(
      (sum, change) => sum ^ change.share ^ (this.#shares.get(keyOf(change)) ?? 0n),
      this.#manifest.sum,
    );
  }

  #apply(changes: readonly Signed[], manifest: Manifest): void {
    const tables = { ...this.#state } as Tables;
    // A kind that this version has no use for is still kept, and goes into backups.
    for (const kind of new Set(changes.map(({ kind }) => kind))) tables[kind] = new Map(tables[kind]);
    for (const change of changes) {
      if ('put' in change) {
        tables[change.kind].set(change.put.name, change.put);
        this.#shares.set(keyOf(change), change.share);
      } else {
        tables[change.kind].delete(change.remove);
        this.#shares.delete(keyOf(change));
      }
    }
    this.#manifest = manifest;
    this.#state = tables as State;
  }

  #sign({ kind, name, document }: Omit<Row, 'mac'>): { mac: string; share: bigint } {
    const digest = authenticate(this.keys.records, JSON.stringify([kind, name]) + document);
    return { mac: digest.toString('base64', 0, 32), share: BigInt(`0x${digest.toString('hex', 32)}`) };
  }
}

const nameOf = (change: Change): string => ('put' in change ? change.put.name : change.remove);
const keyOf = (change: Change): string => `${change.kind}/${nameOf(change)}`;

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

function diverged(): StandinError {
  return invalid(
    'vault_tampered',
    'The shared database does not carry on from the vault that this replica knows: it was rolled back, replaced or edited.',
    'Find out why. To accept it as it is, restart every replica, and revoke again whatever was revoked since.',
  );
}

function tampered(cause: string): StandinError {
  return invalid(
    'vault_tampered',
    `The vault failed verification, because it was changed outside Standin: ${cause}.`,
    'Restore a backup with `standin backup restore FILE`. Nothing was changed.',
  );
}
