import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Peers, Successor } from '../credentials/successors.ts';
import { StandinError } from '../errors.ts';
import { writeFileAtomically } from '../home.ts';
import { Plaintext, toText } from '../redact/plaintext.ts';
import type { Vault } from '../vault/vault.ts';
import type { ReplicaDb } from './schema.ts';
import { openJson, sealJson } from './sealed-json.ts';

const BEAT_MS = 1000;
const POLL_MS = 50;
/**
 * A turn is taken over once it has been seen to stand still for this long. Even a moment's lost packets can cost its
 * holder 10 s: one time limit for a query, and one for a connection.
 */
const ABANDONED_MS = 20_000;
const PATIENCE_MS = 30_000;
const STASH_CONTEXT = 'unsaved tokens';

type Stashed = Omit<Successor, 'value' | 'replaces'> & { value: string; replaces?: string | undefined; holder: string };

/**
 * Whose turn it is to ask a secret's issuer. A turn is a row and not a lock, because it must outlast the connection:
 * a holder that loses the database in mid-refresh has the only refresh token that is not spent.
 */
export class SharedRenewals implements Peers {
  readonly #db: ReplicaDb;
  readonly #vault: Vault;
  readonly #stash: string;
  readonly #holder: string;
  readonly #beating = new Map<string, NodeJS.Timeout>();

  constructor(db: ReplicaDb, vault: Vault, folder: string) {
    this.#db = db;
    this.#vault = vault;
    this.#stash = join(folder, 'unsaved');
    // A restart takes its own turn back at once. Waiting for it like the others, it could lose to one with a spent token.
    this.#holder = this.#readStash()[0]?.holder ?? randomUUID();
  }

  async takeTurn(secret: string): Promise<void> {
    await this.#claim(secret);
    const beat = (): void => void this.#beat(secret).catch(() => {});
    if (!this.#beating.has(secret)) this.#beating.set(secret, setInterval(beat, BEAT_MS).unref());
    await this.#vault.catchUp();
  }

  async endTurn(secret: string): Promise<void> {
    if (!this.#beating.has(secret)) return;
    clearInterval(this.#beating.get(secret));
    this.#beating.delete(secret);
    const own = this.#db.deleteFrom('renewals').where('secret', '=', secret).where('holder', '=', this.#holder);
    // A row that stays behind stands still, and is taken over.
    await own.execute().catch(() => {});
  }

  stash(successors: readonly Successor[]): void {
    if (successors.length === 0) return rmSync(this.#stash, { force: true });
    const texts = successors.map(
      ({ value, replaces, ...place }): Stashed => ({
        ...place,
        value: toText(value.reveal()),
        replaces: replaces && toText(replaces.reveal()),
        holder: this.#holder,
      }),
    );
    writeFileAtomically(this.#stash, sealJson(this.#vault, texts, STASH_CONTEXT));
  }

  stashed(): Successor[] {
    return this.#readStash().map(({ value, replaces, holder: _, ...place }) => ({
      ...place,
      value: new Plaintext(value),
      replaces: replaces === undefined ? undefined : new Plaintext(replaces),
    }));
  }

  #readStash(): Stashed[] {
    if (!existsSync(this.#stash)) return [];
    return openJson<Stashed[]>(this.#vault, readFileSync(this.#stash, 'utf8'), STASH_CONTEXT) ?? [];
  }

  /** The wait is counted only while the database answers, so an outage that the holder shared is not held against it. */
  async #claim(secret: string): Promise<void> {
    let seen = { beat: '', since: 0 };
    for (const until = performance.now() + PATIENCE_MS; performance.now() < until; await sleep(POLL_MS)) {
      const abandoned = performance.now() - seen.since > ABANDONED_MS ? seen.beat : '';
      const row = { secret, holder: this.#holder, beat: randomUUID() };
      const { numInsertedOrUpdatedRows: taken } = await this.#db
        .insertInto('renewals')
        .values(row)
        .onConflict((conflict) =>
          conflict
            .column('secret')
            .doUpdateSet(row)
            .where((old) => old('renewals.holder', '=', this.#holder).or('renewals.beat', '=', abandoned)),
        )
        .executeTakeFirstOrThrow();
      if (taken) return;
      const other = await this.#db
        .selectFrom('renewals')
        .select('beat')
        .where('secret', '=', secret)
        .executeTakeFirst();
      if (other && other.beat !== seen.beat) seen = { beat: other.beat, since: performance.now() };
    }
    throw new StandinError(503, 'credential_unavailable', 'another replica is still renewing it', 'Try again.');
  }

  async #beat(secret: string): Promise<void> {
    const own = this.#db.updateTable('renewals').where('secret', '=', secret).where('holder', '=', this.#holder);
    await own.set({ beat: randomUUID() }).execute();
  }
}
