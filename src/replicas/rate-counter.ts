import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import type { Charge, RateCounter, Shortfall } from '../policy/rate-counter.ts';
import { exclusively } from '../store/engine.ts';
import { NOW, type ReplicaDb, SECOND } from './schema.ts';

const REQUESTS_PER_BATCH = 1000;

interface Waiting {
  readonly charges: readonly Charge[];
  readonly resolve: (shortfall: Shortfall | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/** A key holds a rule's text, which can be longer than an index takes. */
const rowKey = ({ key }: Charge): string => createHash('sha256').update(key).digest('base64');

/** Counts in the shared database. Requests that arrive during one transaction all go into the next. */
export class SharedRateCounter implements RateCounter {
  readonly #db: ReplicaDb;
  readonly #waiting: Waiting[] = [];
  #isBusy = false;

  constructor(db: ReplicaDb) {
    this.#db = db;
  }

  take(charges: readonly Charge[]): Promise<Shortfall | undefined> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ charges, resolve, reject });
      if (!this.#isBusy) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#isBusy = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, REQUESTS_PER_BATCH);
      try {
        const answers = await exclusively(this.#db, 'rate limits', (db) => count(db, batch));
        for (const [index, { resolve }] of batch.entries()) resolve(answers[index]);
      } catch (error) {
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      }
    }
    this.#isBusy = false;
  }
}

async function count(db: ReplicaDb, batch: readonly Waiting[]): Promise<(Shortfall | undefined)[]> {
  const keys = [...new Set(batch.flatMap(({ charges }) => charges.map(rowKey)))];
  // A count is not worth a wait for the disk: if PostgreSQL crashes, it forgets the last moment's.
  const hurry = sql`set_config('synchronous_commit', 'off', true)`;
  const { now } = await db.selectNoFrom([NOW.as('now'), hurry.as('hurry')]).executeTakeFirstOrThrow();
  const rows = await db.selectFrom('rate_limits').selectAll().where(sql<boolean>`key = any(${keys})`).execute();
  /** How many microseconds each limit needs to refill. */
  const debts = new Map(rows.map(({ key, full_at }) => [key, Math.max(0, full_at - now)]));
  const answers = batch.map(({ charges }) => pay(charges, debts));
  if (answers.some((shortfall) => !shortfall)) {
    const times = [...debts.values()].map((debt) => now + Math.floor(debt));
    await sql`insert into rate_limits select * from unnest(${[...debts.keys()]}::text[], ${times}::bigint[])
      on conflict (key) do update set full_at = excluded.full_at`.execute(db);
  }
  return answers;
}

/** All of the charges, or none. */
function pay(charges: readonly Charge[], debts: Map<string, number>): Shortfall | undefined {
  let worst: Shortfall | undefined;
  const after = charges.map((charge): [string, number] => {
    const { limit, count } = charge;
    const key = rowKey(charge);
    const debt = (debts.get(key) ?? 0) + (count / limit.perSecond) * SECOND;
    // Less a microsecond, or rounding could refuse the last of a burst.
    const seconds =
      count > limit.burst ? Number.POSITIVE_INFINITY : (debt - 1) / SECOND - limit.burst / limit.perSecond;
    if (seconds > (worst?.seconds ?? 0)) worst = { charge, seconds };
    return [key, debt];
  });
  if (!worst) for (const [key, debt] of after) debts.set(key, debt);
  return worst;
}
