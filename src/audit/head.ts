import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { writeFileAtomically } from '../home.ts';
import { exclusively, isShared } from '../store/engine.ts';
import { KEY_BYTES, seal, unseal } from '../vault/cipher.ts';
import { type Contents, type Finding, idsOf, type Mark, Sealer } from './chain.ts';
import { parseJson } from './lines.ts';
import type { AuditDb } from './rows.ts';

const KEY_CONTEXT = 'audit chain key';

/** `base` is the last link that was pruned, and `tip` the newest. */
export interface Lane {
  readonly base: Mark;
  readonly tip: Mark;
}

/** How far one journal has been taken in. */
export interface Writer {
  readonly lastId: number;
  /** Records that await their outcome, and so are in no link yet. */
  readonly open: Contents;
  /** In a shared trail: the number in its ids, while it has one, and when it last gave a sign of life. */
  readonly number?: number | undefined;
  readonly seenAt?: number;
}

/** All that the chain must hold. It changes in the same transaction as the records. */
export interface Head {
  readonly generation: number;
  readonly startedAt: number;
  /** The highest link number, and the highest record id. */
  readonly links: number;
  readonly lastId: number;
  /** The most that an id has been ahead of its record's time, in microseconds. */
  readonly lead: number;
  readonly lanes: Readonly<Record<string, Lane>>;
  /** By the name of their journal. */
  readonly writers: Readonly<Record<string, Writer>>;
  /** Damage that was found at a start, or between two turns at a shared trail. It is kept, since writing on would cover it up. */
  readonly scars: readonly (Finding & { readonly time: number })[];
}

export const openIds = ({ writers }: Head): number[] => Object.values(writers).flatMap(({ open }) => idsOf(open));

export interface TrailKeys {
  /** In base64: the vault's audit key, then those of vaults that a restore has set aside. */
  readonly keys: readonly string[];
  /** Whether the vault holds something whose making must have been recorded. */
  readonly vaultIsUsed: boolean;
}

/** The chain's own key is sealed under each vault that has used it, so the chain outlives a restore. */
interface Envelope {
  readonly head: string;
  readonly mac: string;
  readonly keys: readonly string[];
}

interface Opened {
  readonly head: Head;
  readonly sealer: Sealer;
  readonly keys: readonly string[];
}

/**
 * Keeps the head in the database, and a copy, the anchor, in a file outside it. The anchor is written second, so a
 * crash can leave it behind the database. It is ahead only if the database was cut back or replaced.
 * Replicas take turns at one chain, and each keeps an anchor of its own.
 */
export class HeadKeeper {
  head: Head;
  sealer: Sealer;
  #keys: readonly string[];
  readonly #vaultKeys: readonly string[];
  readonly #anchor: string;
  #anchored: Head | undefined;
  /** The database's copy, as it was last read or written. */
  #stored: string | undefined;

  private constructor(anchor: string, { head, sealer, keys }: Opened, vaultKeys: readonly string[]) {
    this.#anchor = anchor;
    this.head = head;
    this.sealer = sealer;
    this.#keys = keys;
    this.#vaultKeys = vaultKeys;
  }

  static async open(db: AuditDb, anchor: string, trail: TrailKeys): Promise<HeadKeeper> {
    const texts = await readCopies(db, anchor);
    const [stored, found] = texts.map((text) => openEnvelope(text, trail.keys));
    // A new replica has no anchor yet, and nor has one that outlived the key of its own.
    const anchored = found ?? (isShared(db) ? stored : undefined);
    const storedIsNewest = stored && (!anchored || carriesOn(stored.head, anchored.head));
    const keeper = new HeadKeeper(anchor, storedIsNewest ? stored : (anchored ?? (await begin(db, trail))), trail.keys);
    keeper.#stored = texts[0];
    const damage =
      stored || anchored ? disagreement(stored?.head, anchored?.head) : absence(texts.some(Boolean), trail.vaultIsUsed);
    if (damage) keeper.head = withScars(keeper.head, [damage]);
    if (damage || texts.some((text) => text !== keeper.#envelope(keeper.head))) {
      // For a new chain the anchor must come first, or a crash would look as if it had been deleted.
      if (!stored && !isShared(db)) keeper.#writeAnchor();
      await keeper.commit(db, keeper.head, async () => {});
      keeper.anchor();
    }
    keeper.#anchored = keeper.head;
    return keeper;
  }

  /** Moves on to the head that other replicas have left. If that does not carry on from this one, it says how. */
  async follow(db: AuditDb): Promise<Finding | undefined> {
    const text = await readStored(db);
    const stored = openEnvelope(text, this.#vaultKeys);
    this.#stored = text;
    if (!stored || !carriesOn(stored.head, this.head)) return disagreement(stored?.head, this.head);
    if (text !== this.#envelope(this.head)) ({ head: this.head, sealer: this.sealer, keys: this.#keys } = stored);
    return undefined;
  }

  /** Does `work` and moves the head, or does neither. */
  commit(db: AuditDb, changed: Head, work: (db: AuditDb) => Promise<void>): Promise<void> {
    return this.advance(db, (transaction) => work(transaction).then(() => changed));
  }

  /** The same, where the new head follows from the work. */
  async advance(db: AuditDb, work: (db: AuditDb) => Promise<Head>): Promise<void> {
    [this.head, this.#stored] = await exclusively(db, 'audit head', async (transaction) => {
      // A replica that stalled may have lost its turn without knowing.
      if (isShared(db) && (await readStored(transaction)) !== this.#stored)
        throw new Error('Another replica has written to the trail meanwhile.');
      const head = { ...(await work(transaction)), generation: this.head.generation + 1 };
      const row = { id: 1, envelope: this.#envelope(head) };
      await transaction
        .insertInto('audit_head')
        .values(row)
        .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
        .execute();
      return [head, row.envelope] as const;
    });
  }

  anchor(): void {
    if (this.#anchored !== this.head) this.#writeAnchor();
  }

  /** Whether both copies are still as they were written. */
  async check(db: AuditDb): Promise<Finding[]> {
    this.anchor();
    const copies = await readCopies(db, this.#anchor);
    return ['The head of the chain in the database', 'The file audit.anchor']
      .filter((_, index) => copies[index] !== this.#envelope(this.head))
      .map((copy) => ({ problem: 'broken_chain', message: `${copy} was removed or changed.` }));
  }

  #writeAnchor(): void {
    writeFileAtomically(this.#anchor, this.#envelope(this.head));
    this.#anchored = this.head;
  }

  #envelope(value: Head): string {
    const head = JSON.stringify(value);
    return JSON.stringify({ head, mac: this.sealer.mac(['head'], head), keys: this.#keys } satisfies Envelope);
  }
}

export const withScars = (head: Head, findings: readonly Finding[]): Head => ({
  ...head,
  scars: [...head.scars, ...findings.map((finding) => ({ ...finding, time: Date.now() }))].slice(0, 100),
});

const readStored = async (db: AuditDb): Promise<string | undefined> =>
  (await db.selectFrom('audit_head').select('envelope').where('id', '=', 1).executeTakeFirst())?.envelope;

async function readCopies(db: AuditDb, anchor: string): Promise<(string | undefined)[]> {
  return [await readStored(db), existsSync(anchor) ? readFileSync(anchor, 'utf8') : undefined];
}

/** Other replicas can raise the generation of an older copy, but not bring back the records that it lacks. */
const carriesOn = (later: Head, earlier: Head): boolean =>
  later.generation >= earlier.generation &&
  Object.entries(earlier.writers).every(([name, { lastId }]) => (later.writers[name]?.lastId ?? lastId) >= lastId);

function openEnvelope(text: string | undefined, vaultKeys: readonly string[]): Opened | undefined {
  const envelope = parseJson<Envelope>(text ?? '');
  if (!Array.isArray(envelope?.keys)) return undefined;
  for (const vaultKey of vaultKeys) {
    for (const sealed of envelope.keys) {
      const key = unwrap(vaultKey, sealed);
      const sealer = key && new Sealer(key);
      if (!key || !sealer || typeof envelope.head !== 'string') continue;
      if (sealer.mac(['head'], envelope.head) !== envelope.mac) continue;
      const keys = vaultKey === vaultKeys[0] ? envelope.keys : [...envelope.keys, wrap(vaultKeys, key)];
      return { head: JSON.parse(envelope.head), sealer, keys };
    }
  }
  return undefined;
}

const wrap = ([vaultKey]: readonly string[], key: Buffer): string =>
  seal(Buffer.from(vaultKey as string, 'base64'), key, KEY_CONTEXT);

function unwrap(vaultKey: string, sealed: string): Buffer | undefined {
  try {
    return unseal(Buffer.from(vaultKey, 'base64'), sealed, KEY_CONTEXT);
  } catch {
    return undefined;
  }
}

async function begin(db: AuditDb, { keys }: TrailKeys): Promise<Opened> {
  const key = randomBytes(KEY_BYTES);
  const newest = db.selectFrom('audit_links').select('number').orderBy('number', 'desc');
  const links = (await newest.limit(1).executeTakeFirst())?.number ?? 0;
  const empty = { lastId: 0, lead: 0, lanes: {}, writers: {}, scars: [] };
  const head = { generation: 0, startedAt: Date.now(), links, ...empty };
  return { head, sealer: new Sealer(key), keys: [wrap(keys, key)] };
}

function disagreement(stored: Head | undefined, anchored: Head | undefined): Finding | undefined {
  if (!anchored) {
    const message = 'The file audit.anchor was removed or changed, so the newest records may have been cut off.';
    return { problem: 'broken_chain', message };
  }
  if (stored ? carriesOn(stored, anchored) : anchored.generation === 0) return undefined;
  return stored
    ? { problem: 'cut_off', message: 'The audit database was replaced by an older copy of itself.' }
    : {
        problem: 'deleted',
        message: 'The audit database was deleted, or the head of its chain was removed or changed.',
      };
}

function absence(unreadable: boolean, vaultIsUsed: boolean): Finding | undefined {
  const foreign = 'The chain was changed, or made under the key of another vault. Earlier records cannot be verified.';
  if (unreadable) return { problem: 'broken_chain', message: foreign };
  const gone = 'The vault has been used, but the audit database and audit.anchor hold no chain: the trail was deleted.';
  return vaultIsUsed ? { problem: 'deleted', message: gone } : undefined;
}
