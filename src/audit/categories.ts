import { createHash } from 'node:crypto';
import { type Facts, parseJson } from './lines.ts';
import type { AuditRecord } from './record.ts';
import { type AuditDb, insertRows } from './rows.ts';

/** An agent can name every port there is. Records of further ports share a category. */
const MAX_PORTS = 64;
const ALWAYS_NAMED = [80, 443];

/**
 * All that a record is filtered and counted by, apart from its host and time. The operator and the code choose these
 * values, so there are few combinations, and any filter is a short list of categories to look up in one index.
 */
export interface Category {
  readonly kind: AuditRecord['kind'];
  readonly agent: string | undefined;
  readonly port: number | 'other' | undefined;
  readonly outcome: AuditRecord['outcome'];
  readonly code: string | undefined;
  /** The class of the status, such as 4 for 404. */
  readonly status: number | undefined;
  readonly sent: readonly (readonly [secret: string, version: number])[];
  readonly echoed: readonly string[];
  readonly leaked: readonly string[];
}

/** `id` is a hash of `definition`, so every writer gives a category the same one. */
export interface Filed extends Category {
  readonly id: number;
  readonly definition: string;
}

export interface CategoryFilter {
  readonly kind?: string | undefined;
  readonly agent?: string | undefined;
  readonly port?: number | undefined;
  readonly outcome?: string | undefined;
  readonly code?: string | undefined;
  readonly secret?: string | undefined;
  readonly version?: number | undefined;
  /** Only records with a scrubbed echo, or with a key that the agent itself held. */
  readonly flag?: 'echoed' | 'leaked' | undefined;
}

const sorted = (names: readonly string[] = []): string[] => [...new Set(names)].sort();

export function define({ entry, result }: Facts, port: Category['port']): string {
  const uses = result?.unsent ? [] : (entry.uses ?? []);
  return JSON.stringify({
    kind: entry.kind,
    agent: entry.agent,
    port,
    outcome: result?.outcome ?? 'in_flight',
    code: result?.code,
    status: result?.status && Math.floor(result.status / 100),
    sent: [
      ...new Map(uses.map(({ secret, version }) => [`${secret} ${version}`, [secret, version] as const])).values(),
    ],
    echoed: sorted(result?.echoed),
    leaked: sorted(entry.leaked),
  } satisfies Category);
}

export class Categories {
  readonly #byId = new Map<number, Filed>();
  readonly #byDefinition = new Map<string, Filed>();
  readonly #byFacts = new WeakMap<Facts, Filed>();
  readonly #ports = new Set<Category['port']>([undefined, ...ALWAYS_NAMED]);
  readonly #unsaved = new Set<Filed>();
  #loaded = 0;

  /** Reads the table again if it has grown, as it does when another writer shares it. */
  async refresh(db: AuditDb): Promise<void> {
    const table = db.selectFrom('audit_categories');
    const { count } = await table.select((row) => row.fn.countAll().as('count')).executeTakeFirstOrThrow();
    if (Number(count) === this.#loaded) return;
    for (const { id, definition } of await table.selectAll().execute())
      if (!this.#byId.has(id) && idOf(String(definition)) === id) this.#add(definition);
    this.#loaded = Number(count);
  }

  of(facts: Facts): Filed {
    const known = this.#byFacts.get(facts);
    if (known) return known;
    const { port } = facts.entry;
    const definition = define(facts, this.#ports.has(port) || this.#ports.size < MAX_PORTS ? port : 'other');
    let filed = this.#byDefinition.get(definition);
    if (!filed) {
      filed = this.#add(definition);
      this.#unsaved.add(filed);
    }
    this.#byFacts.set(facts, filed);
    return filed;
  }

  get(id: number): Filed | undefined {
    return this.#byId.get(id);
  }

  matching({ secret, version, port, flag, kind, agent, outcome, code }: CategoryFilter): Filed[] {
    const fits = (wanted: unknown, value: unknown): boolean => wanted === undefined || wanted === value;
    return [...this.#byId.values()].filter(
      (own) =>
        fits(kind, own.kind) &&
        fits(agent, own.agent) &&
        fits(outcome, own.outcome) &&
        fits(code, own.code) &&
        (fits(port, own.port) || own.port === 'other') &&
        (flag === undefined || own[flag].length > 0) &&
        (secret === undefined || own.sent.some(([name, number]) => name === secret && fits(version, number))),
    );
  }

  /** In the transaction that first uses them. Call `saved` once that has committed. */
  save(db: AuditDb): Promise<void> {
    const values = [...this.#unsaved].flatMap(({ id, definition }) => [id, definition]);
    return insertRows(db, 'audit_categories', ['id', 'definition'], values, 'do nothing');
  }

  saved(): void {
    this.#unsaved.clear();
  }

  #add(definition: string): Filed {
    const filed = { ...(parseJson(definition) as Category), id: idOf(definition), definition };
    this.#byId.set(filed.id, filed);
    this.#byDefinition.set(definition, filed);
    this.#ports.add(filed.port);
    return filed;
  }
}

export const idOf = (definition: string): number => createHash('sha256').update(definition).digest().readIntBE(0, 6);
