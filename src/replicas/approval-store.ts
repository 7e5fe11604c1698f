import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Approval, ApprovalStore, Ending, Standing } from '../approvals/approval.ts';
import type { Vault } from '../vault/vault.ts';
import { living, NOW, type ReplicaDb, SECOND } from './schema.ts';
import { openJson, sealJson } from './sealed-json.ts';

const POLL_MS = 200;

/** How many seconds a request has been held. The holder's clock and the reader's may differ. */
const AGE = sql<number>`(${NOW} - held_at)::float8 / ${SECOND}`.as('age');

const hasExpired = ({ createdAt, expiresAt }: Approval, age: number): boolean =>
  age * 1000 >= Date.parse(expiresAt) - Date.parse(createdAt);

/** PostgreSQL takes no NUL, which an id from outside could hold. */
const couldBeId = (id: string): boolean => /^\w+$/.test(id);

interface Held {
  readonly stored: Promise<unknown>;
  readonly settle: (ending: Ending) => void;
}

/**
 * Held requests, in the shared database. Both what the operator is shown and what they decide are sealed for the
 * request's random id, so whoever edits the database can hide a request, but neither disguise nor approve it.
 */
export class SharedApprovalStore implements ApprovalStore {
  readonly #db: ReplicaDb;
  readonly #vault: Vault;
  readonly #replica: string;
  readonly #held = new Map<string, Held>();
  /** Requests of this replica that are over, while their rows may still say otherwise. */
  readonly #unreported = new Map<string, Ending>();

  constructor(db: ReplicaDb, vault: Vault, replica: string) {
    this.#db = db;
    this.#vault = vault;
    this.#replica = replica;
  }

  hold(approval: Approval): Promise<Ending> {
    const { id } = approval;
    const row = {
      id,
      replica: this.#replica,
      held_at: NOW,
      request: sealJson(this.#vault, approval, `approval ${id}`),
    };
    const stored = this.#db.insertInto('approvals').values(row).execute();
    const expiresAt = Date.parse(approval.expiresAt);
    return new Promise((resolve, reject) => {
      const expire = (): void => void this.end(id, { state: 'expired' }).catch(() => {});
      const timer = setTimeout(expire, Math.min(expiresAt - Date.now(), 2 ** 31 - 1)).unref();
      const settle = (ending: Ending): void => {
        clearTimeout(timer);
        this.#held.delete(id);
        resolve(ending);
      };
      this.#held.set(id, { stored, settle });
      stored.catch((error) => {
        reject(error);
        this.#giveUp(id, { state: 'withdrawn' });
      });
    });
  }

  async end(id: string, ending: Ending): Promise<Standing> {
    const isDecision = 'by' in ending;
    try {
      await this.#held.get(id)?.stored;
      const before = await this.find(id);
      if (isDecision && before.state !== 'pending') return before;
      if (await this.#write(id, ending)) {
        await this.#settle(id, ending);
        return before;
      }
      await this.#collect();
      return await this.find(id);
    } finally {
      // A request that has expired or left is over, whatever the database says or fails to say.
      if (!isDecision) this.#giveUp(id, ending);
    }
  }

  async find(id: string): Promise<Standing> {
    if (!couldBeId(id)) return { state: 'unknown' };
    const row = await this.#db
      .selectFrom('approvals')
      .select((query) => ['request', 'ending', AGE, query('replica', 'in', living(this.#db)).as('lives')])
      .where('id', '=', id)
      .executeTakeFirst();
    const approval = row && openJson<Approval>(this.#vault, row.request, `approval ${id}`);
    if (!row || !approval) return { state: 'unknown' };
    if (row.ending !== null) return this.#endingIn(id, row.ending);
    if (hasExpired(approval, row.age)) return { state: 'expired' };
    return row.lives ? { state: 'pending', approval } : { state: 'withdrawn' };
  }

  async pending(exclude: ReadonlySet<string>, waitMs: number): Promise<Approval[]> {
    const waiting = this.#db
      .selectFrom('approvals')
      .select(['id', 'request', AGE])
      .where('ending', 'is', null)
      .where('replica', 'in', living(this.#db))
      .where(sql<boolean>`id <> all(${[...exclude].filter(couldBeId)})`)
      .orderBy('held_at');
    for (const until = performance.now() + waitMs; ; await sleep(POLL_MS, undefined, { ref: false })) {
      const found = (await waiting.execute()).flatMap(({ id, request, age }) => {
        const approval = openJson<Approval>(this.#vault, request, `approval ${id}`);
        return approval && !hasExpired(approval, age) ? approval : [];
      });
      if (found.length > 0 || performance.now() >= until) return found;
    }
  }

  /** Learns what was decided at other replicas, and writes what could not be written before. */
  async follow(): Promise<void> {
    await this.#collect();
    for (const [id, ending] of this.#unreported) {
      await this.#write(id, ending);
      this.#unreported.delete(id);
    }
  }

  async #collect(): Promise<void> {
    if (this.#held.size === 0) return;
    const own = this.#db.selectFrom('approvals').where(sql<boolean>`id = any(${[...this.#held.keys()]})`);
    for (const { id, ending } of await own.select(['id', 'ending']).where('ending', 'is not', null).execute())
      await this.#settle(id, this.#endingIn(id, ending as string));
  }

  /** An approval must not overtake a revocation that was made before it, at another replica. */
  async #settle(id: string, ending: Ending): Promise<void> {
    if (ending.state === 'approved' && this.#held.has(id)) await this.#vault.catchUp();
    this.#held.get(id)?.settle(ending);
  }

  /** Says whether this was the first ending. */
  async #write(id: string, ending: Ending): Promise<boolean> {
    const row = this.#db.updateTable('approvals').where('id', '=', id).where('ending', 'is', null);
    const done = await row.set({ ending: sealJson(this.#vault, ending, `ending ${id}`) }).executeTakeFirstOrThrow();
    return done.numUpdatedRows > 0n;
  }

  #endingIn(id: string, sealed: string): Ending {
    const forged = { state: 'denied', by: 'standin', reason: 'its decision was written outside Standin.' } as const;
    return openJson<Ending>(this.#vault, sealed, `ending ${id}`) ?? forged;
  }

  #giveUp(id: string, ending: Ending): void {
    const held = this.#held.get(id);
    if (!held) return;
    held.settle(ending);
    this.#unreported.set(id, ending);
  }
}
