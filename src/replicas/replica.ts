import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Core } from '../core.ts';
import { codeOf, messageOf, type Problem, Refusal, toProblem } from '../errors.ts';
import type { Log } from '../log.ts';
import { unavailable } from '../store/postgres-errors.ts';
import { SharedApprovalStore } from './approval-store.ts';
import { SharedRateCounter } from './rate-counter.ts';
import { ago, NOW, type ReplicaDb, SECOND } from './schema.ts';

const FOLLOW_MS = 200;
const SIGN_OF_LIFE_MS = 1000;
const SWEEP_MS = 60_000;
/** How long a replica acts on what it last read. */
const TRUST_MS = 30_000;
/** A question that goes unanswered takes far longer than this to fail. */
const SILENCE_MS = 2000;
const MAX_SKEW_SECONDS = 30;
/** Until then, a late answer to an approval is told apart from a wrong id. */
const ENDINGS_KEPT_SECONDS = 60 * 60;

const OUT_OF_DATE = new Refusal(
  503,
  'replica_out_of_date',
  'This replica of Standin cannot follow its database, and sends no secret while it may have missed a revocation.',
  "Try again on a new connection. If it goes on, ask the operator to check Standin's database.",
);

const NO_ANSWER = toProblem(unavailable(`it has not answered for over ${SILENCE_MS / 1000} seconds`));

/** How a replica stands with its database. */
export interface Standing {
  readonly sendsSecrets: boolean;
  /** Why it cannot follow the database. */
  readonly problem: Problem | undefined;
}

/** A server that is one of several. It asks the database for changes, since only an answer shows that none was missed. */
export class Replica {
  readonly counter: SharedRateCounter;
  readonly approvals: SharedApprovalStore;
  readonly #name = randomUUID();
  readonly #db: ReplicaDb;
  readonly #core: Core;
  readonly #log: Log;
  readonly #stopping = new AbortController();
  readonly #loops: Promise<void>[] = [];
  /** By both clocks: one stands still while the machine sleeps, and the other can be set back. */
  #trustedUntil = { steady: 0, wall: 0 };
  #lapse: NodeJS.Timeout | undefined;
  #problem: Problem | undefined;
  #wasCurrent = true;
  #wasSkewed = false;

  private constructor(db: ReplicaDb, core: Core, log: Log) {
    this.#db = db;
    this.#core = core;
    this.#log = log;
    this.counter = new SharedRateCounter(db);
    this.approvals = new SharedApprovalStore(db, core.vault, this.#name);
  }

  static async start(db: ReplicaDb, core: Core, log: Log): Promise<Replica> {
    const replica = new Replica(db, core, log);
    await replica.#followVault();
    await replica.#showLife();
    replica.#repeat('follow the vault', FOLLOW_MS, () => replica.#followVault());
    replica.#repeat('follow approvals', FOLLOW_MS, () => replica.approvals.follow());
    replica.#repeat('tell the others that it runs', SIGN_OF_LIFE_MS, () => replica.#showLife());
    replica.#repeat('store refresh tokens', SIGN_OF_LIFE_MS, () => core.keeper.saveUnsaved());
    replica.#repeat('clear away old rows', SWEEP_MS, () => replica.#sweep());
    return replica;
  }

  /** Why no secret may be sent just now, if that is so. */
  readonly embargo = (): Refusal | undefined =>
    performance.now() < this.#trustedUntil.steady && Date.now() < this.#trustedUntil.wall ? undefined : OUT_OF_DATE;

  standing(): Standing {
    const embargo = this.embargo();
    const isSilent = performance.now() > this.#trustedUntil.steady - TRUST_MS + SILENCE_MS;
    return { sendsSecrets: !embargo, problem: this.#problem ?? (isSilent ? NO_ANSWER : embargo) };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#loops);
    clearTimeout(this.#lapse);
    // If this fails, the row goes stale by itself.
    await this.#db
      .deleteFrom('replicas')
      .where('name', '=', this.#name)
      .execute()
      .catch(() => {});
  }

  async #followVault(): Promise<void> {
    // From before the question, because an answer can be long on its way.
    const until = { steady: performance.now() + TRUST_MS, wall: Date.now() + TRUST_MS };
    try {
      await this.#core.vault.catchUp();
      this.#problem = undefined;
      this.#trustedUntil = until;
      clearTimeout(this.#lapse);
      this.#lapse = setTimeout(() => this.#distrust(), until.steady - performance.now()).unref();
    } catch (error) {
      this.#problem = toProblem(error);
      if (codeOf(error) === 'vault_tampered') this.#distrust();
      throw error;
    }
    if (!this.#wasCurrent) this.#log.info('This replica has caught up, and sends secrets again.');
    this.#wasCurrent = true;
  }

  /** Calls under way are judged again, which ends those that carry a secret. */
  #distrust(): void {
    this.#trustedUntil = { steady: 0, wall: 0 };
    if (!this.#wasCurrent) return;
    this.#wasCurrent = false;
    this.#log.error('This replica sends no more secrets, because it may have missed a revocation.');
    this.#core.onChange();
  }

  async #showLife(): Promise<void> {
    const { seen_at } = await this.#db
      .insertInto('replicas')
      .values({ name: this.#name, seen_at: NOW })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ seen_at: NOW }))
      .returning('seen_at')
      .executeTakeFirstOrThrow();
    this.#noteSkew(Math.round(Date.now() / 1000 - seen_at / SECOND));
  }

  /** Which of the two clocks is wrong cannot be known here, so the replica serves on. */
  #noteSkew(seconds: number): void {
    const isSkewed = Math.abs(seconds) > MAX_SKEW_SECONDS;
    if (isSkewed && !this.#wasSkewed) {
      const gap = `${Math.abs(seconds)} s ${seconds > 0 ? 'ahead of' : 'behind'}`;
      this.#log.error(`This replica's clock is ${gap} the database's. Grants and tokens expire by it: set the clocks.`);
    }
    this.#wasSkewed = isSkewed;
  }

  async #sweep(): Promise<void> {
    const db = this.#db;
    await db.deleteFrom('rate_limits').where('full_at', '<', ago(60)).execute();
    await db.deleteFrom('replicas').where('seen_at', '<', ago(ENDINGS_KEPT_SECONDS)).execute();
    await db
      .deleteFrom('approvals')
      .where('held_at', '<', ago(ENDINGS_KEPT_SECONDS))
      .where((row) => row('ending', 'is not', null).or('replica', 'not in', db.selectFrom('replicas').select('name')))
      .execute();
  }

  /** Each job has a loop of its own, so that none waits for another. A failure is logged when it starts or changes. */
  #repeat(what: string, pauseMs: number, job: () => Promise<void>): void {
    const { signal } = this.#stopping;
    const loop = async (): Promise<void> => {
      let failure: string | undefined;
      while (await sleep(pauseMs, true, { signal, ref: false }).catch(() => false)) {
        const cause = await job().then(() => undefined, messageOf);
        if (cause !== undefined && cause !== failure) this.#log.error(`This replica cannot ${what}. ${cause}`);
        failure = cause;
      }
    };
    this.#loops.push(loop());
  }
}
