import { randomBytes } from 'node:crypto';
import type { Approval, ApprovalStore, Ending } from '../approvals/approval.ts';
import type { Notifier } from '../approvals/notifier.ts';
import { previewOf } from '../approvals/preview.ts';
import { Refusal } from '../errors.ts';
import type { CompiledRule } from '../policy/compiled-rule.ts';
import type { Conditions } from '../policy/decide.ts';
import { type Charge, chargesFor, type RateCounter, type Shortfall } from '../policy/rate-counter.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { readBody } from './buffer-body.ts';
import { type Case, useOf } from './case.ts';
import { changedWhileHeld, notApproved, rateLimited, STORE_UNAVAILABLE } from './condition-refusals.ts';
import type { Exchange, Surroundings } from './exchange.ts';
import { type Permit, secretsIn, toolsIn, withMessages } from './judge.ts';
import { Quota } from './quota.ts';

/**
 * Where a request meets the conditions of its rules: `tools`, then `limit`, then `approve`. After each step that
 * takes time, the pipeline judges it again from the start, so nothing is sent on the strength of an older snapshot.
 */
export class Gate {
  readonly held: Quota;
  /** Why no secret may be sent just now, if that is so. */
  readonly embargo: () => Refusal | undefined;
  readonly #around: Surroundings;
  readonly #counter: RateCounter;
  readonly #approvals: ApprovalStore;
  readonly #notifier: Notifier;

  constructor(
    around: Surroundings,
    counter: RateCounter,
    approvals: ApprovalStore,
    notifier: Notifier,
    embargo: Gate['embargo'],
  ) {
    this.embargo = embargo;
    this.held = new Quota('heldRequests', around.limits);
    this.#around = around;
    this.#counter = counter;
    this.#approvals = approvals;
    this.#notifier = notifier;
  }

  /** Whether the request may go now. If not, it is refused, or `again` is called when it has got further. */
  passes(open: Case, permit: Permit, { unread, limited, held }: Conditions, again: () => void): boolean {
    const { exchange, request, approvedFor } = open;
    if (unread) {
      readBody(exchange, request, (body) => this.#readMessages(open, unread, body, again));
      return false;
    }
    const charges = chargesFor(permit.route.agent.name, limited ?? []).filter(
      ({ key }) => !open.charged?.includes(key),
    );
    if (charges.length > 0 && !this.#charge(open, charges, again)) return false;
    if (!held) return true;
    if (approvedFor?.join() === secretsIn(permit).join()) return true;
    if (approvedFor) exchange.refuse(changedWhileHeld(exchange.entry.approval as string));
    else if (exchange.body === undefined) readBody(exchange, request, again);
    else this.#hold(open, permit, held, again);
    return false;
  }

  #readMessages(open: Case, rule: CompiledRule, body: ByteString, again: () => void): void {
    const request = withMessages(open.request, body, rule);
    if (request instanceof Refusal) return open.exchange.refuse(request);
    const tools = toolsIn(request);
    if (tools.length > 0) open.exchange.entry.tools = tools;
    open.request = request;
    again();
  }

  #charge(open: Case, charges: readonly Charge[], again: () => void): boolean {
    const { exchange } = open;
    open.charged = [...(open.charged ?? []), ...charges.map(({ key }) => key)];
    const paid = (shortfall: Shortfall | undefined): boolean => {
      if (!shortfall) return true;
      exchange.entry.rule = shortfall.charge.rule;
      exchange.refuse(rateLimited(shortfall));
      return false;
    };
    const answer = this.#counter.take(charges);
    if (!(answer instanceof Promise)) return paid(answer);
    this.#when(exchange, answer, (shortfall) => paid(shortfall) && again());
    return false;
  }

  /** It is on record before anyone can see it, and the record stays open while it waits. */
  #hold(open: Case, permit: Permit, rule: CompiledRule, again: () => void): void {
    const { exchange } = open;
    const agent = permit.route.agent.name;
    const overLimit = this.held.take(agent);
    if (overLimit) return exchange.refuse(overLimit);
    const id = `apr_${randomBytes(8).toString('hex')}`;
    let waiting = true;
    const leave = (): void => {
      if (waiting) this.held.release(agent);
      waiting = false;
    };
    exchange.flow = {
      resume() {},
      abort: () => {
        leave();
        this.#approvals.end(id, { state: 'withdrawn' }).catch((error) => this.#logFailure(error));
      },
    };
    open.edits = permit.edits;
    Object.assign(exchange.entry, { approval: id, uses: permit.edits.map(useOf) });
    exchange.recordHeld(() => {
      const approval = this.#describe(id, open, permit, rule);
      const ending = this.#approvals.hold(approval).then((ending) => {
        leave();
        const settled = { id, requestId: approval.requestId, agent, ...ending };
        this.#notifier.notify('approval.settled', settled);
        return ending;
      });
      this.#notifier.notify('approval.requested', approval);
      this.#when(exchange, ending, (ending) => this.#release(open, approval, ending, again));
    });
  }

  #release(open: Case, approval: Approval, ending: Ending, again: () => void): void {
    const { exchange } = open;
    exchange.flow = undefined;
    if (ending.state !== 'approved') return exchange.refuse(notApproved(approval, ending));
    exchange.remark = `Approved by ${ending.by}.`;
    open.approvedFor = approval.secrets;
    again();
  }

  #describe(id: string, { exchange, request }: Case, permit: Permit, rule: CompiledRule): Approval {
    const { redactor, limits } = this.#around;
    const now = Date.now();
    return {
      id,
      requestId: exchange.requestId,
      agent: permit.route.agent.name,
      rule: rule.name,
      ...previewOf(request, exchange.body as ByteString, permit.route.watch, redactor),
      secrets: secretsIn(permit),
      tools: toolsIn(request).map((tool) => redactor.mask(tool)),
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(now + limits.approvalSeconds * 1000).toISOString(),
    };
  }

  /** A store that cannot answer means no. */
  #when<Answer>(exchange: Exchange, answer: Promise<Answer>, next: (answer: Answer) => void): void {
    answer.then(
      (value) => exchange.closed || exchange.guard(() => next(value)),
      (error) => {
        this.#logFailure(error);
        exchange.refuse(STORE_UNAVAILABLE);
      },
    );
  }

  #logFailure(error: unknown): void {
    this.#around.log.error({ err: error }, 'The store of rate limits and approvals failed.');
  }
}
