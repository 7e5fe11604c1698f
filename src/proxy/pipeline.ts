import { Refusal } from '../errors.ts';
import { applyEdits } from '../inject/apply.ts';
import type { Edit } from '../inject/plan.ts';
import { withoutHeaders } from '../inject/request.ts';
import { Scrubber } from '../redact/scrubber.ts';
import { signOutbound } from './aws-signing.ts';
import { Batch } from './batch.ts';
import { readBody, tooLarge, unfitForSlots, untouchedBody, withBody } from './buffer-body.ts';
import type { Call } from './call.ts';
import { type Case, useOf } from './case.ts';
import { newCondition } from './condition-refusals.ts';
import { Exchange, type Surroundings } from './exchange.ts';
import { FairShare } from './fair-share.ts';
import { screenForm } from './form-screen.ts';
import type { Gate } from './gate.ts';
import { identify, tokenDigestIn } from './identify.ts';
import { judge, type Permit } from './judge.ts';
import { doubt, renewalFor } from './leases.ts';
import { type CheckedRequest, checkRequest, findLeak } from './read-call.ts';
import { grantRevoked, keyCompromised, VALUE_BEING_RENEWED, verifiedByAnotherCa } from './refusals.ts';
import { withReadableOffers } from './reply/readable-offers.ts';
import { Relay } from './reply/relay.ts';
import { hidingFor } from './reply/tool-filter.ts';
import type { Snapshot } from './snapshot.ts';
import type { Pool } from './upstream/pool.ts';

/**
 * The one way through the proxy: identify, decide, record, inject, forward, scrub, record the outcome.
 * Every step that a secret passes through starts in this file, for every protocol.
 */
export class Pipeline {
  readonly #around: Surroundings;
  readonly #pool: Pool;
  readonly #gate: Gate;
  #snapshot: Snapshot;
  readonly #share = new FairShare();
  readonly #arrivals = new Batch<Exchange>(
    (exchanges) => {
      this.#share.startSlice();
      for (const exchange of exchanges) if (!exchange.closed) exchange.guard(() => this.#identify(exchange));
      this.#around.audit.flush();
    },
    { lingerFrom: 2 },
  );

  constructor(around: Surroundings, pool: Pool, gate: Gate, snapshot: Snapshot) {
    this.#around = around;
    this.#pool = pool;
    this.#gate = gate;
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
    const { call, entry } = exchange;
    const token = call.tunnel?.tokenDigest ?? tokenDigestIn(call.headers);
    const { agent, refusal } = identify(this.#snapshot, token, call.tunnel !== undefined);
    entry.agent ??= agent?.name;
    if (refusal) return exchange.refuse(refusal);
    const overLimit = exchange.admit(agent.name);
    if (overLimit) return exchange.refuse(overLimit);
    this.#share.run(agent.name, () => exchange.closed || exchange.guard(() => this.#read(exchange, token)));
  }

  #read(exchange: Exchange, token: string): void {
    const { call, entry, target } = exchange;
    const leak = findLeak(this.#around.redactor.known, target, call.headers);
    entry.leaked = leak?.owners;
    const request = checkRequest(call, leak?.target ?? target, leak?.headers ?? call.headers);
    if (request instanceof Refusal) return exchange.refuse(request);
    const open: Case = { exchange, token, request, edits: [], cleared: false };
    // Bound, because V8 takes a function literal that is assigned to a property to be long-lived. The whole request would
    // then outlive the young generation.
    exchange.recheck = this.#recheck.bind(this, open);
    this.#decide(open);
  }

  #decide(open: Case): void {
    const { exchange, request } = open;
    const permit = this.#permit(open, request);
    if (!permit) return;
    const { route, needsBody, reply, conditions } = permit;
    if (needsBody) {
      const unfit = unfitForSlots(request, needsBody === 'fields');
      if (unfit) return exchange.refuse(unfit);
      return readBody(exchange, request, (body) => {
        open.request = withBody(request, body);
        this.#decide(open);
      });
    }
    if (reply) return exchange.record(() => exchange.answer(reply));
    if (conditions && !this.#gate.passes(open, permit, conditions, () => this.#decide(open))) return;
    const renewal = renewalFor(permit.edits);
    if (renewal)
      return void renewal.then((failure) =>
        exchange.guard(() => (failure ? exchange.refuse(failure) : exchange.closed || this.#decide(open))),
      );

    open.edits = permit.edits;
    open.cleared = true;
    exchange.entry.uses = permit.edits.map(useOf);
    if (route.echoes && exchange.call.upgrade !== 'tunnel') exchange.scrubber = new Scrubber(route.echoes);
    exchange.record(() => this.#forward(open, permit));
  }

  /** Identity, policy and the placeholder rules, by the snapshot of this moment. Refuses the call if any says no. */
  #permit({ exchange, token, edits }: Case, request: CheckedRequest): Permit | undefined {
    const { agent, refusal } = identify(this.#snapshot, token, true);
    if (refusal) return void exchange.refuse(refusal);
    const judgement = judge(this.#snapshot.route(agent, request.endpoint), request);
    exchange.entry.rule = judgement.rule;
    if (judgement.refusal) return void exchange.refuse(judgement.refusal);
    const embargo = edits.length + judgement.edits.length > 0 || judgement.signing ? this.#gate.embargo() : undefined;
    return embargo ? void exchange.refuse(embargo) : judgement;
  }

  #forward(open: Case, { edits, allowPrivate, ca, route, signing, methodRule }: Permit): void {
    const { exchange, request } = open;
    const { call } = exchange;
    const { webSocket } = request;
    const hiding = request.messages && hidingFor(request, () => this.#snapshot.latest(route));
    const swapsMessages = webSocket && route.watch.messageFields.size > 0;
    if (edits.some(({ credential }) => credential.lease)) exchange.onRejected = doubt.bind(undefined, edits);
    const relay = new Relay(
      exchange,
      edits.some(({ credential }) => !credential.passCookies),
      swapsMessages ? (payload, isText) => (isText ? this.#swapMessage(open, payload, ca) : payload) : undefined,
      hiding,
    );
    exchange.flow = relay;
    const destination = {
      agent: route.agent.name,
      endpoint: route.endpoint,
      secure: request.secure,
      allowPrivate,
      ca,
    };
    if (call.upgrade === 'tunnel') return this.#pool.open(destination, relay);

    const message = applyEdits(request, edits);
    const { path, query, headers, body } = message;
    const offered = exchange.scrubber || hiding ? withReadableOffers(headers, request.noted) : headers;
    const content = body ? Buffer.from(body.text, 'latin1') : untouchedBody(exchange);
    const outbound = {
      protocol: call.version === '2' ? 'h2' : 'http/1.1',
      webSocket,
      method: call.method,
      target: query === undefined ? path : `${path}?${query}`,
      headers: body ? withoutHeaders(offered, ['content-length']) : offered,
      body: methodRule ? screenForm(content, request, methodRule, exchange) : content,
    } as const;
    if (exchange.closed) return;
    const signed = signing ? signOutbound(outbound, message, signing, exchange) : outbound;
    if (signed instanceof Refusal) return exchange.refuse(signed);
    this.#pool.send(destination, signed, relay);
  }

  /** A WebSocket message that may hold a slot is decided, recorded and injected like a request. */
  #swapMessage(open: Case, payload: Buffer, verifiedBy: string | undefined): Buffer | undefined {
    const { bufferedBodyBytes } = this.#around.limits;
    if (payload.length > bufferedBodyBytes) return void open.exchange.refuse(tooLarge(bufferedBodyBytes));
    const message = { ...open.request, body: { format: 'message', text: payload.toString('latin1') } } as const;
    const permit = this.#permit(open, message);
    if (!permit || permit.edits.length === 0) return permit && payload;
    if (verifiedBy !== undefined && permit.ca !== verifiedBy)
      return void open.exchange.refuse(verifiedByAnotherCa(permit.route));
    // A message cannot wait, so it ends the socket. The client's next attempt finds the new value.
    if (renewalFor(permit.edits)) return void open.exchange.refuse(VALUE_BEING_RENEWED);
    if (!open.exchange.recordMessage(permit.edits.map(useOf))) return undefined;
    const isNew = ({ credential }: Edit): boolean =>
      !open.edits.some(
        (old) => old.credential.name === credential.name && old.credential.version === credential.version,
      );
    open.edits = [...open.edits, ...permit.edits.filter(isNew)];
    return Buffer.from(applyEdits(message, permit.edits).body?.text as string, 'latin1');
  }

  #recheck(open: Case): void {
    const { exchange, edits } = open;
    const permit = this.#permit(open, open.request);
    if (!permit) return;
    const { route, conditions } = permit;
    const unmet = conditions?.unread ?? (open.approvedFor ? undefined : conditions?.held);
    if (unmet && open.cleared) return exchange.refuse(newCondition(unmet));
    // A plain placeholder may now mean another secret, and still this stream runs on the one that was taken away.
    const lost = edits.find(({ credential }) => !route.credentials.some(({ name }) => name === credential.name));
    if (lost) return exchange.refuse(grantRevoked(route, lost.credential.name));
    const burnt = edits.find(({ credential: { name, version } }) =>
      route.bound.some(
        (secret) =>
          secret.name === name &&
          secret.versions.some(({ number, barred }) => number === version && barred === 'compromised'),
      ),
    );
    if (burnt) return exchange.refuse(keyCompromised(burnt.credential.name));
    if (exchange.scrubber && route.echoes) exchange.scrubber.matcher = route.echoes;
  }
}
