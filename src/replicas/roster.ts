import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Writer, withScars } from '../audit/head.ts';
import { WRITERS } from '../audit/record.ts';
import { TrailWriter } from '../audit/writer.ts';
import { StandinError } from '../errors.ts';
import { writeFileAtomically } from '../home.ts';
import { exclusively } from '../store/engine.ts';

export const TURN = 'audit trail';

const SIGN_OF_LIFE_MS = 10_000;
/** After this long a silence, a writer's number may go to another, if no number is free. */
const SILENT_MS = 60_000;
/** After this long, the others end its open records. Until then it may only be cut off, and bring their outcomes. */
const GONE_MS = 10 * 60_000;
/** A home that comes back is still known by how far its journal was taken in, unless so many have gone since. */
const FORMER_WRITERS = 64;

/** It lies in the journal's folder, so that it is lost with the journal and a replaced pod is simply a new writer. */
export function journalName(folder: string): string {
  const file = join(folder, 'journal', 'name');
  if (!existsSync(file)) writeFileAtomically(file, randomBytes(12).toString('hex'));
  return readFileSync(file, 'utf8');
}

/** One writer's place among those who share a trail. They take turns at one chain, whose head lists them. */
export class Roster {
  readonly #trail: TrailWriter;
  /**
   * Each writer's last sign of life, and when this one first saw it. Silence is timed by this writer's clock alone,
   * since another's may differ. It is absent until the first turn.
   */
  #signs: Map<string, { readonly sign: string; readonly since: number }> | undefined;

  constructor(trail: TrailWriter) {
    this.#trail = trail;
  }

  /** Enough for a query. Damage is left for the next turn to put on record. */
  async look(): Promise<void> {
    await this.#trail.keeper.follow(this.#trail.db);
  }

  /** The lock has a transaction to itself, because the anchor may be written only after the work's own has committed. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const { db, keeper } = this.#trail;
    return exclusively(db, TURN, async () => {
      const damage = await keeper.follow(db);
      if (damage) await keeper.commit(db, withScars(keeper.head, [damage]), async () => {});
      await this.#trail.resume();
      return work();
    });
  }

  /** Gives this writer's number, which is another than before only if it was away and lost that one. */
  async attend(): Promise<number> {
    const { number, seenAt = 0 } = this.#trail.own;
    if (number !== undefined && this.#signs && Math.abs(Date.now() - seenAt) < SIGN_OF_LIFE_MS) return number;
    return this.inTurn(async () => {
      const now = Date.now();
      // An outage that all shared is no one's silence.
      if (Math.abs(now - seenAt) > SILENT_MS) this.#signs = undefined;
      for (const name of this.#gone(now)) await this.#endRecordsOf(name);
      const { own, keeper, name } = this.#trail;
      const number = own.number ?? vacancy(Object.values(keeper.head.writers), now);
      const others = Object.entries(keeper.head.writers).map(([name, writer]): [string, Writer] => [
        name,
        writer.number === number ? { ...writer, number: undefined } : writer,
      ]);
      await this.#list({ ...Object.fromEntries(others), [name]: { ...own, number, seenAt: now } });
      return number;
    });
  }

  leave(): Promise<void> {
    return this.inTurn(() => {
      const { own, keeper, name } = this.#trail;
      return this.#list({ ...keeper.head.writers, [name]: { ...own, number: undefined, seenAt: Date.now() } });
    });
  }

  /** Notes the signs of life, and names the writers that give none and have left records open. */
  #gone(now: number): string[] {
    const before = this.#signs;
    this.#signs = new Map();
    const gone: string[] = [];
    for (const [name, { seenAt, lastId, open }] of Object.entries(this.#trail.keeper.head.writers)) {
      // One that hands over a long journal has no time to attend.
      const sign = `${seenAt} ${lastId}`;
      const known = before?.get(name);
      const since = known?.sign === sign ? known.since : now;
      this.#signs.set(name, { sign, since });
      if (name !== this.#trail.name && open.steps.length > 0 && now - since > GONE_MS) gone.push(name);
    }
    return gone;
  }

  async #endRecordsOf(name: string): Promise<void> {
    const { db, keeper, categories } = this.#trail;
    const gone = new TrailWriter(db, keeper, categories, name);
    await gone.resume();
    await gone.interrupt();
    // An admin change stays open for a while after that, and is sealed by the next ingestion that finds it old.
    await gone.ingest([]);
  }

  async #list(writers: Readonly<Record<string, Writer>>): Promise<void> {
    const { db, keeper } = this.#trail;
    const former = Object.entries(writers)
      .filter(([, { number, open }]) => number === undefined && open.steps.length === 0)
      .sort(([, a], [, b]) => (b.seenAt ?? 0) - (a.seenAt ?? 0));
    const forgotten = new Set(former.slice(FORMER_WRITERS).map(([name]) => name));
    const kept = Object.fromEntries(Object.entries(writers).filter(([name]) => !forgotten.has(name)));
    await keeper.commit(db, { ...keeper.head, writers: kept }, async () => {});
    keeper.anchor();
  }
}

/** A number that is free, or else that of the writer that has been silent longest. */
function vacancy(writers: readonly Writer[], now: number): number {
  const seen = Array.from(
    { length: WRITERS },
    (_, number) => writers.find((own) => own.number === number)?.seenAt ?? 0,
  );
  const oldest = Math.min(...seen);
  if (now - oldest > SILENT_MS) return seen.indexOf(oldest);
  throw new StandinError(
    503,
    'too_many_replicas',
    `${WRITERS} replicas and commands are using the shared database, which is as many as one audit trail takes.`,
    'Stop one, or send commands to a replica with STANDIN_URL. One that crashed counts for a minute.',
  );
}
