/** What went wrong, in the one shape that agents, the admin API and the CLI all show. */
export interface Problem {
  /** The HTTP status that carries it. */
  readonly status: number;
  /** Stable, for programs. */
  readonly code: string;
  readonly message: string;
  /** What to do next. */
  readonly fix: string;
  readonly retriable: boolean;
  readonly extras?: Extras | undefined;
}

/** What only an agent is told. */
export interface Extras {
  /** In seconds, where the time is known. */
  readonly retryAfter?: number;
  /** More fields for the reply's body. */
  readonly fields?: Readonly<Record<string, string | number>>;
  /** Fields that link to the dashboard, each with its page. */
  readonly links?: Readonly<Record<string, string>>;
}

const RETRIABLE_STATUS = new Set([408, 429, 502, 503, 504]);

/** The proxy's answer to a request that it will not or could not forward. Returned, not thrown: it needs no stack. */
export class Refusal implements Problem {
  constructor(
    readonly status: number,
    readonly code: string,
    readonly message: string,
    readonly fix: string,
    readonly retriable: boolean = RETRIABLE_STATUS.has(status),
    readonly extras?: Extras,
  ) {}
}

/** A failed command or admin call. */
export class StandinError extends Error implements Problem {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly fix: string,
    readonly retriable: boolean = RETRIABLE_STATUS.has(status),
  ) {
    super(message);
  }
}

/** Input or set-up that is wrong, and stays wrong until the operator changes it. */
export function invalid(code: string, message: string, fix: string): StandinError {
  return new StandinError(400, code, message, fix);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** For an error that is reported another way. As a listener it keeps none of the variables around it alive. */
export const ignoreError = (): void => {};

export function toProblem(error: unknown): Problem {
  if (error instanceof StandinError || error instanceof Refusal) {
    const { status, code, message, fix, retriable } = error;
    return { status, code, message, fix, retriable };
  }
  const fix = 'Run `standin status`, and report this if it happens again.';
  return { status: 500, code: 'internal_error', message: messageOf(error), fix, retriable: false };
}
