import { isIP } from 'node:net';
import type { Use } from '../audit/record.ts';
import { type Problem, Refusal, toProblem } from '../errors.ts';
import { headerValues, type RawHeaders } from '../inject/request.ts';
import { formatHost, isLoopbackName } from '../policy/hosts.ts';
import { chargesFor, LocalRateCounter } from '../policy/rate-counter.ts';
import { tooLarge, unfitForSlots, withBody } from '../proxy/buffer-body.ts';
import { useOf } from '../proxy/case.ts';
import { rateLimited } from '../proxy/condition-refusals.ts';
import { formCheck } from '../proxy/form-screen.ts';
import { type Judgement, judge, type Permit, toolsIn, withMessages } from '../proxy/judge.ts';
import { type CallHead, type CheckedRequest, checkRequest, findLeak, parseTarget } from '../proxy/read-call.ts';
import { agentDisabled } from '../proxy/refusals.ts';
import type { Route, Snapshot } from '../proxy/snapshot.ts';
import { type AddressClass, classify } from '../proxy/upstream/address-guard.ts';
import { forbiddenAddress, privateAddress } from '../proxy/upstream/dialer.ts';
import type { Matcher } from '../redact/matcher.ts';
import type { ByteString } from '../redact/plaintext.ts';
import type { Agent } from '../vault/model.ts';

export interface Question {
  readonly method: string;
  readonly url: ByteString;
  readonly headers: RawHeaders;
  readonly body: ByteString;
}

export interface Explanation {
  /** `answer` is Standin's own reply, to a request that goes nowhere. */
  readonly outcome: 'allow' | 'approve' | 'tunnel' | 'answer' | 'deny';
  readonly rule: string | null;
  /** Why no rule was needed, for a request that is allowed without one. */
  readonly because: 'connected' | 'default' | null;
  readonly uses: readonly Use[];
  readonly limits: readonly { readonly rule: string; readonly limit: string }[];
  readonly tools: readonly string[];
  readonly refusal: Problem | null;
}

export interface Setting {
  readonly snapshot: Snapshot;
  readonly known: Matcher;
  readonly bufferedBodyBytes: number;
}

/** What the pipeline would do with a request, by its own functions. Nothing is resolved, counted, recorded or sent. */
export function explain(
  agent: Agent,
  question: Question,
  { snapshot, known, bufferedBodyBytes }: Setting,
): Explanation {
  if (agent.disabled) return denied(agentDisabled(agent.name));
  const request = read(question, known, (endpoint) => snapshot.route(agent, endpoint));
  if (request instanceof Refusal) return denied(request);
  const route = snapshot.route(agent, request.endpoint);
  const oversize = question.body.length > bufferedBodyBytes ? tooLarge(bufferedBodyBytes) : undefined;

  let seen = request;
  for (;;) {
    const judgement: Judgement = judge(route, seen);
    if (judgement.refusal) return denied(judgement.refusal, judgement.rule, seen);
    const { needsBody, conditions, rule } = judgement;
    let next: CheckedRequest | Refusal;
    if (needsBody) next = unfitForSlots(seen, needsBody === 'fields') ?? oversize ?? withBody(seen, question.body);
    else if (conditions?.unread) next = oversize ?? withMessages(seen, question.body, conditions.unread);
    else return conclude(judgement, seen, question.body, oversize);
    if (next instanceof Refusal) return denied(next, rule, seen);
    seen = next;
  }
}

function read(
  { method, url, headers }: Question,
  known: Matcher,
  routeTo: (endpoint: Route['endpoint']) => Route,
): CheckedRequest | Refusal {
  const isWebSocket = method === 'GET' && headerValues(headers, 'upgrade').join().toLowerCase() === 'websocket';
  let call: CallHead = {
    tunnel: undefined,
    version: '1.1',
    upgrade: isWebSocket ? 'websocket' : undefined,
    method,
    target: url,
  };
  const { endpoint, secure } = parseTarget(call);
  // A client reaches an https URL by CONNECT, and that is all that a tunnel rule sees.
  if (endpoint && secure && routeTo(endpoint).policy.tunnel)
    call = { ...call, upgrade: 'tunnel', method: 'CONNECT', target: formatHost(endpoint, null) };
  const needsHost = endpoint && headerValues(headers, 'host').length === 0;
  const sent = needsHost ? ['Host', formatHost(endpoint, secure ? 443 : 80), ...headers] : headers;
  const target = parseTarget(call);
  const leak = findLeak(known, target, sent);
  return checkRequest(call, leak?.target ?? target, leak?.headers ?? sent);
}

function conclude(
  permit: Permit,
  request: CheckedRequest,
  body: ByteString,
  oversize: Refusal | undefined,
): Explanation {
  const { route, rule, reply, conditions, edits, allowPrivate, methodRule } = permit;
  const charges = chargesFor(route.agent.name, conditions?.limited ?? []);
  const shortfall = new LocalRateCounter().take(charges);
  if (shortfall) return denied(rateLimited(shortfall), shortfall.charge.rule, request);
  const onTheWay = (methodRule && formCheck(request, methodRule)(body)) ?? addressRefusal(route, allowPrivate);
  const refusal = (conditions?.held && oversize) ?? (reply ? undefined : onTheWay);
  if (refusal) return denied(refusal, rule, request);
  const passed = request.methods[0] === 'CONNECT' ? 'tunnel' : 'allow';
  return {
    outcome: reply ? 'answer' : conditions?.held ? 'approve' : passed,
    rule: rule ?? null,
    because: rule !== undefined || reply ? null : route.policy.connected ? 'connected' : 'default',
    uses: edits.map(useOf),
    limits: charges.map(({ rule, limit }) => ({ rule, limit: `${limit.burst}/${limit.window}` })),
    tools: toolsIn(request),
    refusal: null,
  };
}

/** The address guard's answer, where the host itself gives the address. */
export function addressRefusal({ agent, endpoint }: Route, allowPrivate: boolean): Refusal | undefined {
  const { host } = endpoint;
  const kind: AddressClass = isIP(host) ? classify(host) : isLoopbackName(host) ? 'private' : 'public';
  const destination = { agent: agent.name, endpoint };
  if (kind === 'forbidden') return forbiddenAddress(destination);
  return kind === 'private' && !allowPrivate ? privateAddress(destination) : undefined;
}

const denied = (refusal: Refusal, rule?: string, request?: CheckedRequest): Explanation => ({
  outcome: 'deny',
  rule: rule ?? null,
  because: null,
  uses: [],
  limits: [],
  tools: request ? toolsIn(request) : [],
  refusal: toProblem(refusal),
});
