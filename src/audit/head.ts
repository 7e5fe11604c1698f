import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { writeFileAtomically } from '../home.ts';
import { KEY_BYTES, seal, unseal } from '../vault/cipher.ts';
import { type Contents, contentsOf, type Finding, type Mark, Sealer } from './chain.ts';
import { parseJson } from './lines.ts';
import type { AuditDb } from './rows.ts';

const KEY_CONTEXT = 'audit chain key';

/** `base` is the last link that was pruned, and `tip` the newest. */
export interface Lane {
  readonly base: Mark;
  readonly tip: Mark;
}

/** All that one writer's chain must hold. It changes in the same transaction as the records. */
export interface Head {
  readonly generation: number;
  readonly startedAt: number;
  /** The highest link number, and the highest record id. */
  readonly links: number;
  readonly lastId: number;
  /** The most that an id has been ahead of its record's time, in microseconds. */
  readonly lead: number;
  readonly lanes: Readonly<Record<string, Lane>>;
  /** Records that await their outcome, and so are in no link yet. */
  readonly open: Contents;
  /** Damage that was found at a start. It is kept, since writing on would cover it up. */
  readonly scars: readonly (Finding & { readonly time: number })[];
}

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
 */
export class HeadKeeper {
  head: Head;
  readonly sealer: Sealer;
  readonly #keys: readonly string[];
  readonly #anchor: string;
  #anchored: Head | undefined;

  private constructor(anchor: string, { head, sealer, keys }: Opened) {
    this.#anchor = anchor;
    this.head = head;
    this.sealer = sealer;
    this.#keys = keys;
  }

  static async open(db: AuditDb, anchor: string, writer: number, trail: TrailKeys): Promise<HeadKeeper> {
    const texts = await readCopies(db, anchor, writer);
    const [stored, anchored] = texts.map((text) => openEnvelope(text, trail.keys, writer));
    const storedIsNewest = stored && stored.head.generation >= (anchored?.head.generation ?? 0);
    const keeper = new HeadKeeper(anchor, storedIsNewest ? stored : (anchored ?? (await begin(db, trail, writer))));
    const damage =
      stored || anchored ? disagreement(stored?.head, anchored?.head) : absence(texts.some(Boolean), trail.vaultIsUsed);
    if (damage) keeper.head = withScars(keeper.head, [damage]);
    if (damage || texts.some((text) => text !== keeper.#envelope(keeper.head))) {
      // For a new chain the anchor must come first, or a crash would look as if it had been deleted.
      if (!stored) keeper.#writeAnchor();
      await keeper.commit(db, keeper.head, async () => {});
      keeper.anchor();
    }
    keeper.#anchored = keeper.head;
    return keeper;
  }

  /** Does `work` and moves the head, or does neither. */
  async commit(db: AuditDb, changed: Head, work: (db: AuditDb) => Promise<void>): Promise<void> {
    const head = { ...changed, generation: this.head.generation + 1 };
    const row = { writer: this.sealer.writer, envelope: this.#envelope(head) };
    await db.transaction().execute(async (transaction) => {
      await work(transaction);
      await transaction
        .insertInto('audit_heads')
        .values(row)
        .onConflict((conflict) => conflict.column('writer').doUpdateSet(row))
        .execute();
    });
    this.head = head;
  }

  anchor(): void {
    if (this.#anchored !== this.head) this.#writeAnchor();
  }

  /** Whether both copies are still as they were written. */
  async check(db: AuditDb): Promise<Finding[]> {
    this.anchor();
    const copies = await readCopies(db, this.#anchor, this.sealer.writer);
    return ['The head of the chain in audit.db', 'The file audit.anchor']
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

async function readCopies(db: AuditDb, anchor: string, writer: number): Promise<(string | undefined)[]> {
  const row = await db.selectFrom('audit_heads').select('envelope').where('writer', '=', writer).executeTakeFirst();
  return [row?.envelope, existsSync(anchor) ? readFileSync(anchor, 'utf8') : undefined];
}

function openEnvelope(text: string | undefined, vaultKeys: readonly string[], writer: number): Opened | undefined {
  const envelope = parseJson<Envelope>(text ?? '');
  if (!Array.isArray(envelope?.keys)) return undefined;
  for (const vaultKey of vaultKeys) {
    for (const sealed of envelope.keys) {
      const key = unwrap(vaultKey, sealed);
      const sealer = key && new Sealer(key, writer);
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

async function begin(db: AuditDb, { keys }: TrailKeys, writer: number): Promise<Opened> {
  const key = randomBytes(KEY_BYTES);
  const newest = db.selectFrom('audit_links').select('number').where('writer', '=', writer).orderBy('number', 'desc');
  const links = (await newest.limit(1).executeTakeFirst())?.number ?? 0;
  const empty = { lastId: 0, lead: 0, lanes: {}, open: contentsOf([]), scars: [] };
  const head = { generation: 0, startedAt: Date.now(), links, ...empty };
  return { head, sealer: new Sealer(key, writer), keys: [wrap(keys, key)] };
}

function disagreement(stored: Head | undefined, anchored: Head | undefined): Finding | undefined {
  if (!anchored) {
    const message = 'The file audit.anchor was removed or changed, so the newest records may have been cut off.';
    return { problem: 'broken_chain', message };
  }
  if ((stored?.generation ?? 0) >= anchored.generation) return undefined;
  return stored
    ? { problem: 'cut_off', message: 'audit.db was replaced by an older copy of itself.' }
    : { problem: 'deleted', message: 'audit.db was deleted, or the head of its chain was removed or changed.' };
}

function absence(unreadable: boolean, vaultIsUsed: boolean): Finding | undefined {
  const foreign = 'The chain was changed, or made under the key of another vault. Earlier records cannot be verified.';
  if (unreadable) return { problem: 'broken_chain', message: foreign };
  const gone = 'The vault has been used, but audit.db and audit.anchor hold no chain: the trail was deleted.';
  return vaultIsUsed ? { problem: 'deleted', message: gone } : undefined;
}
