import { Refusal } from '../errors.ts';
import { applyEdits } from '../inject/apply.ts';
import type { Edit } from '../inject/plan.ts';
import { withHeader, withoutHeaders } from '../inject/request.ts';
import { placeOf } from '../inject/slots.ts';
import { Scrubber } from '../redact/scrubber.ts';
import { Batch } from './batch.ts';
import { bodyFormat, bufferBody } from './buffer-body.ts';
import type { Call } from './call.ts';
import { offerFor } from './decoder.ts';
import { Exchange, type Surroundings } from './exchange.ts';
import { identify, tokenDigestIn } from './identify.ts';
import { judge, type Permit } from './judge.ts';
import { type CheckedRequest, checkRequest, findLeak } from './read-call.ts';
import { grantRevoked } from './refusals.ts';
import { Relay } from './relay.ts';
import type { Snapshot } from './snapshot.ts';
import type { Pool } from './upstream/pool.ts';

/**
 * The one way through the proxy: identify, decide, record, inject, forward, scrub, record the outcome.
 * Every step that a secret passes through starts in this file.
 */
export class Pipeline {
  readonly #around: Surroundings;
  readonly #pool: Pool;
  #snapshot: Snapshot;
  readonly #arrivals = new Batch<Exchange>((exchanges) => {
    for (const exchange of exchanges) if (!exchange.closed) exchange.guard(() => this.#identify(exchange));
    this.#around.audit.flush();
  });

  constructor(around: Surroundings, pool: Pool, snapshot: Snapshot) {
    this.#around = around;
    this.#pool = pool;
    this.#snapshot = snapshot;
  }

  get snapshot(): Snapshot {
    return this.#snapshot;
  }

  /** The next request sees the change. Calls under way are judged again, and ended if they no longer pass. */
  update(snapshot: Snapshot, open: Iterable<Call>): void {
    this.#snapshot = snapshot;
    for (const call of open) call.watcher?.onChange();
  }

  handle(call: Call): void {
    this.#arrivals.add(new Exchange(call, this.#around));
  }

  #identify(exchange: Exchange): void {
    const { call, entry, target } = exchange;
    const token = call.tunnel?.tokenDigest ?? tokenDigestIn(call.headers);
    const { agent, refusal } = identify(this.#snapshot, token, call.tunnel !== undefined);
    entry.agent ??= agent?.name;
    if (refusal) return exchange.refuse(refusal);

    const leak = findLeak(this.#around.redactor.known, target, call.headers);
    entry.leaked = leak?.owners;
    const request =
      exchange.admit(agent.name) ?? checkRequest(call, leak?.target ?? target, leak?.headers ?? call.headers);
    if (request instanceof Refusal) return exchange.refuse(request);
    this.#decide(exchange, token, request);
  }

  #decide(exchange: Exchange, token: string, request: CheckedRequest): void {
    const permit = this.#permit(exchange, token, request);
    if (!permit) return;
    if (permit.route.watch.bodyFields.size > 0 && !request.body && bodyFormat(request)) {
      exchange.recheck = () => this.#recheck(exchange, token, request, []);
      return bufferBody(exchange, request, (body) => this.#decide(exchange, token, { ...request, body }));
    }
    exchange.entry.uses = permit.edits.map(({ credential, slot }) => ({
      secret: credential.name,
      version: credential.version,
      slot: placeOf(slot),
    }));
    exchange.recheck = () => this.#recheck(exchange, token, request, permit.edits);
    exchange.scrubber = permit.route.echoes && new Scrubber(permit.route.echoes);
    exchange.record(() => this.#forward(exchange, request, permit));
  }

  /** Identity, policy and the placeholder rules, by the snapshot of this moment. Refuses the call if any says no. */
  #permit(exchange: Exchange, token: string, request: CheckedRequest): Permit | undefined {
    const { agent, refusal } = identify(this.#snapshot, token, true);
    if (refusal) return void exchange.refuse(refusal);
    const judgement = judge(this.#snapshot.route(agent, request.endpoint), request, request.secure);
    exchange.entry.rule = judgement.rule;
    if (judgement.refusal) return void exchange.refuse(judgement.refusal);
    return judgement;
  }

  #forward(exchange: Exchange, request: CheckedRequest, { edits, allowPrivate, ca, route }: Permit): void {
    let { path, query, headers, body } = applyEdits(request, edits);
    const accepted = request.noted.get('accept-encoding');
    if (route.echoes && accepted !== undefined) headers = withHeader(headers, 'Accept-Encoding', offerFor(accepted));
    if (body) headers = withoutHeaders(headers, ['content-length']);

    const relay = new Relay(
      exchange,
      edits.some(({ credential }) => !credential.passCookies),
    );
    exchange.flow = relay;
    this.#pool.send(
      { agent: route.agent.name, endpoint: request.endpoint, secure: request.secure, allowPrivate, ca },
      {
        method: exchange.call.method,
        target: query === undefined ? path : `${path}?${query}`,
        headers,
        body: body ? Buffer.from(body.text, 'latin1') : exchange.call.body(),
      },
      relay,
    );
  }

  #recheck(exchange: Exchange, token: string, request: CheckedRequest, edits: readonly Edit[]): void {
    const route = this.#permit(exchange, token, request)?.route;
    if (!route) return;
    // A plain placeholder may now mean another secret, and still this stream runs on the one that was taken away.
    const lost = edits.find(({ credential }) => !route.credentials.some(({ name }) => name === credential.name));
    if (lost) return exchange.refuse(grantRevoked(route, lost.credential.name));
    if (exchange.scrubber && route.echoes) exchange.scrubber.matcher = route.echoes;
  }
}
