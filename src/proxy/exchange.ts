import type { Audit } from '../audit/audit.ts';
import { type Entry, formatId, type Outcome, type Result, type Use } from '../audit/record.ts';
import { type Problem, type Refusal, toProblem } from '../errors.ts';
import { headerValues } from '../inject/request.ts';
import type { Log } from '../log.ts';
import type { ByteString } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Scrubber } from '../redact/scrubber.ts';
import type { Call, CallWatcher } from './call.ts';
import type { Limits } from './limits.ts';
import { overLimit, type Quota } from './quota.ts';
import { parseTarget, type Target } from './read-call.ts';
import { AUDIT_UNAVAILABLE, malformed, renderRefusal } from './refusals.ts';

/** What every exchange shares. */
export interface Surroundings {
  readonly audit: Audit;
  readonly redactor: Redactor;
  readonly log: Log;
  /** Whether each request is logged. */
  readonly verbose: boolean;
  readonly limits: Limits;
  readonly streams: Quota;
  readonly memory: Quota;
  /** Where an operator's browser finds the dashboard. */
  dashboardUrl(): string;
}

/** The work under way for an exchange. */
export interface Flow {
  resume(): void;
  /** With the problem, unless it is the client that left. */
  abort(problem?: Problem): void;
}

type Draft<T> = { -readonly [K in keyof T]: T[K] };

/**
 * The life of one call. However it ends, it ends here, once: the client is answered or cut off, the outcome is
 * recorded, and what the call held is given back.
 */
export class Exchange implements CallWatcher {
  readonly call: Call;
  readonly target: Target;
  readonly entry: Draft<Entry>;
  readonly limits: Limits;
  closed = false;
  /** Whether any of the request has gone to the API. */
  sent = false;
  /** Set once the head of the API's reply has gone to the client. */
  status: number | undefined;
  /** A WebSocket or a tunnel has no other end than that of its connection. */
  endsWithConnection = false;
  flow: Flow | undefined;
  scrubber: Scrubber | undefined;
  /** The request's body, if it has been read whole. */
  body: ByteString | undefined;
  /** For the record, if nothing goes wrong. */
  remark: string | undefined;
  /** Judges the call again after an admin change. */
  recheck: (() => void) | undefined;
  /** The API has answered 401. */
  onRejected: (() => void) | undefined;

  readonly #around: Surroundings;
  readonly #startedAt = Date.now();
  #id: number | undefined;
  /** The entry as it was recorded when the request was held. */
  #heldAs: string | undefined;
  #holder: string | undefined;
  #memory = 0;

  constructor(call: Call, around: Surroundings) {
    this.call = call;
    this.target = parseTarget(call);
    const { endpoint, path, query } = this.target;
    this.entry = {
      kind: 'request',
      agent: call.tunnel?.agent,
      source: call.source,
      host: endpoint?.host,
      port: endpoint?.port,
      method: call.method,
      path,
      query,
      rule: undefined,
      uses: undefined,
      leaked: undefined,
    };
    this.limits = around.limits;
    this.#around = around;
    call.watcher = this;
  }

  /** Counts the call, and its connection, against the agent's limits. */
  admit(agent: string): Refusal | undefined {
    const refusal = this.call.claim(agent) ?? this.#around.streams.take(agent);
    if (!refusal) this.#holder = agent;
    return refusal;
  }

  /** Held until it is released, or the exchange ends. */
  reserve(bytes: number): Refusal | undefined {
    const refusal = this.#around.memory.take(this.#holder as string, bytes);
    if (!refusal) this.#memory += bytes;
    return refusal;
  }

  release(bytes: number): void {
    if (this.closed || bytes === 0) return;
    this.#memory -= bytes;
    this.#around.memory.release(this.#holder as string, bytes);
  }

  /** Reserves `more` bytes for a message that is now `total` long, or refuses the call and says false. */
  holdMessage(more: number, total: number): boolean {
    const { messageBytes } = this.limits;
    const refusal = this.closed
      ? undefined
      : total > messageBytes
        ? overLimit(502, 'messageBytes', messageBytes)
        : this.reserve(more);
    if (refusal) this.refuse(refusal);
    return !this.closed;
  }

  get requestId(): string {
    return formatId(this.#id as number);
  }

  /** Opens the record early, for a request that has to wait. */
  recordHeld(next: () => void): void {
    this.record(next);
    this.#heldAs = JSON.stringify(this.entry);
  }

  /** Runs `next` once the entry is in the journal, and never otherwise. */
  record(next: () => void): void {
    if (this.#heldAs !== undefined) {
      if (this.#heldAs === JSON.stringify(this.entry)) return next();
      const reason = 'Its rule or the version of its key changed while it was held, so it goes on in a new record.';
      this.#around.audit.end(this.#id as number, { outcome: 'aborted', unsent: true, reason });
    }
    this.#id = this.#around.audit.begin(this.entry, (error) => {
      if (error) this.refuse(AUDIT_UNAVAILABLE);
      else if (!this.closed) this.guard(next);
    });
  }

  /** Writes a record of its own for a WebSocket message that carries secrets, or refuses the call and says false. */
  recordMessage(uses: readonly Use[]): boolean {
    const { audit } = this.#around;
    const id = audit.begin(
      { ...this.entry, method: 'MESSAGE', uses },
      (error) => error && this.refuse(AUDIT_UNAVAILABLE),
    );
    audit.end(id, { outcome: 'forwarded' });
    audit.flush();
    return !this.closed;
  }

  /** A fault in Standin itself ends this call, not the process. */
  guard(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#around.log.error({ err: error }, 'A request failed inside Standin.');
      this.refuse(toProblem(error));
    }
  }

  /** Answers with the problem, or breaks the reply off if it has begun. */
  refuse(problem: Problem): void {
    if (this.closed) return;
    if (this.#id === undefined) {
      this.#close();
      // The query may be where the agent put a key that Standin has never seen, and so cannot mask.
      if (problem.code === 'foreign_credential') this.entry.query = undefined;
      const id = this.#around.audit.refuse(this.entry, problem, (error) =>
        this.#answer(error ? AUDIT_UNAVAILABLE : problem, id),
      );
      return;
    }
    const { code, message } = problem;
    const outcome = problem.status >= 500 ? 'failed' : this.sent ? 'aborted' : 'refused';
    if (outcome === 'failed') this.#around.log.warn({ agent: this.entry.agent, host: this.entry.host, code }, message);
    this.#end(outcome, this.status ?? problem.status, problem);
    this.flow?.abort(problem);
    if (this.status === undefined) this.#answer(problem, this.#id);
    else this.call.abort();
  }

  /** The API's reply has been passed on whole. */
  complete(): void {
    if (this.closed) return;
    if (this.status === 401) this.onRejected?.();
    this.#end('forwarded', this.status);
  }

  /** Standin's own reply, to a request that goes nowhere. */
  answer(json: string): void {
    const body = Buffer.from(json);
    this.call.head(200, '', [
      'Content-Type',
      'application/json',
      'Cache-Control',
      'no-store',
      'Content-Length',
      String(body.length),
    ]);
    this.call.end(body, []);
    this.#end('answered', 200);
  }

  onChange(): void {
    if (this.recheck && !this.closed) this.guard(this.recheck);
  }

  onDrain(): void {
    if (!this.closed) this.flow?.resume();
  }

  onGone(reason: string): void {
    if (this.closed) return;
    if (this.#id === undefined) return this.refuse(malformed(`it broke off. ${reason.replace(/\.$/, '')}`));
    if (this.endsWithConnection)
      this.#end(this.call.upgrade === 'tunnel' ? 'tunneled' : 'forwarded', this.status, { message: reason });
    else this.#end('aborted', this.status, { message: reason });
    this.flow?.abort();
  }

  #answer(problem: Problem, id: number): void {
    const grpc =
      this.call.version === '2' &&
      /^application\/grpc($|[+;])/i.test(headerValues(this.call.headers, 'content-type')[0] ?? '');
    const { headers, body } = renderRefusal(
      problem,
      formatId(id),
      this.#around.redactor,
      grpc,
      this.#around.dashboardUrl(),
    );
    this.call.head(problem.status, '', headers);
    this.call.end(body, []);
  }

  #end(outcome: Outcome, status: number | undefined, problem?: Partial<Problem>): void {
    this.#close();
    const result: Result = {
      outcome,
      status,
      ms: Date.now() - this.#startedAt,
      code: problem?.code,
      reason: problem?.message ?? this.remark,
      fix: problem?.fix,
      unsent: this.sent ? undefined : true,
      echoed: this.scrubber?.echoed && [...this.scrubber.echoed],
    };
    const { audit, log } = this.#around;
    audit.end(this.#id as number, result);
    if (!this.#around.verbose) return;
    // With its `?`, by which the redactor knows the first key for one.
    const { query } = this.entry;
    log.debug({ ...this.entry, query: query && `?${query}`, ...result }, 'request');
  }

  #close(): void {
    this.closed = true;
    if (this.#holder === undefined) return;
    this.#around.streams.release(this.#holder);
    if (this.#memory > 0) this.#around.memory.release(this.#holder, this.#memory);
  }
}
