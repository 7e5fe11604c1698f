/** Which secret went where. Never the value. */
export interface Use {
  readonly secret: string;
  readonly version: number;
  readonly slot: string;
}

/** What is known before anything is done, and is written down first. */
export interface Entry {
  readonly kind: 'request' | 'admin' | 'summary';
  readonly agent?: string | undefined;
  /** The client's address. */
  readonly source?: string | undefined;
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  readonly method?: string | undefined;
  /** As the agent sent them, before any swap. */
  readonly path?: string | undefined;
  readonly query?: string | undefined;
  readonly rule?: string | undefined;
  readonly uses?: readonly Use[] | undefined;
  /** The MCP tools that the request calls. Known only where a `tools` rule had its body read. */
  readonly tools?: readonly string[] | undefined;
  /** The approval that the request was held for. */
  readonly approval?: string | undefined;
  /** Vaulted values that the agent itself put in the URL or headers. */
  readonly leaked?: readonly string[] | undefined;
  /** For an admin change: who, what, and to which thing. */
  readonly actor?: string | undefined;
  readonly action?: string | undefined;
  readonly target?: string | undefined;
  /** For a summary: how many refusals it stands for. */
  readonly count?: number | undefined;
}

export const OUTCOMES = [
  /** The API answered, with whatever status. */
  'forwarded',
  /** A connection was passed on undecrypted. */
  'tunneled',
  /** Standin replied itself, with a placeholder token or the agent's services, and sent nothing. */
  'answered',
  /** Standin said no. */
  'refused',
  /** The API could not be reached, or its reply broke off. */
  'failed',
  /** The client left, or lost its grant, before the reply ended. */
  'aborted',
  /** An admin change was made. */
  'changed',
  /** Standin stopped before it could write the outcome. */
  'interrupted',
] as const;

export type Outcome = (typeof OUTCOMES)[number];

export interface Result {
  readonly outcome: Outcome;
  readonly status?: number | undefined;
  readonly code?: string | undefined;
  readonly reason?: string | undefined;
  readonly fix?: string | undefined;
  /** The request never left, so neither did its secrets. */
  readonly unsent?: true | undefined;
  /** Secrets that the API sent back, and that were blanked out. */
  readonly echoed?: readonly string[] | undefined;
  readonly ms?: number | undefined;
}

/** The two kinds of journal line. */
export type EntryLine = Entry & { readonly id: number; readonly time: number };
export type ResultLine = Result & { readonly of: number };

/** A record as commands and the API show it. */
export interface AuditRecord
  extends Omit<Entry, 'agent' | 'host' | 'port' | 'method' | 'path'>,
    Omit<Result, 'outcome' | 'status'> {
  readonly id: string;
  readonly time: string;
  readonly agent: string | null;
  readonly host: string | null;
  readonly port: number | null;
  readonly method: string | null;
  readonly path: string | null;
  readonly status: number | null;
  readonly outcome: Outcome | 'in_flight';
  /** The names of the secrets that were sent. */
  readonly secrets: readonly string[];
  readonly refusedBy: 'standin' | 'api' | null;
}

/** An id leaves its writer's number when divided by `WRITERS`, so servers that share a trail never make the same one. */
export const WRITERS = 16;

export const formatId = (id: number): string => `req_${id.toString(36)}`;

export function parseId(text: string): number | undefined {
  const id = /^req_[\da-z]{1,11}$/.test(text) ? Number.parseInt(text.slice(4), 36) : Number.NaN;
  return Number.isSafeInteger(id) ? id : undefined;
}

export function toRecord({ id, time, ...entry }: EntryLine, line: ResultLine | undefined): AuditRecord {
  const { of: _, ...result } = line ?? { of: id, outcome: 'in_flight' as const };
  const apiRefused = line?.outcome === 'forwarded' && (line.status ?? 0) >= 400;
  return {
    id: formatId(id),
    time: new Date(time).toISOString(),
    ...entry,
    ...result,
    agent: entry.agent ?? null,
    host: entry.host ?? null,
    port: entry.port ?? null,
    method: entry.method ?? null,
    path: entry.path ?? null,
    status: line?.status ?? null,
    secrets: line?.unsent ? [] : [...new Set(entry.uses?.map(({ secret }) => secret))],
    refusedBy: line?.outcome === 'refused' ? 'standin' : apiRefused ? 'api' : null,
  };
}
